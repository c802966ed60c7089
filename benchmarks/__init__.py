"""Timings and accuracy tables. Each module with a `run()` prints one or more Markdown tables."""
