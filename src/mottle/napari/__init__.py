"""The napari plugin: a reader, and a panel over `mottle.api.workbench`. It needs the extra `napari`."""
