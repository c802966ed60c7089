"""Results as people and spreadsheets read them: the table, the summary, the page and the figure."""
