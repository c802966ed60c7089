"""DICOM: single files, files of many frames, and folders of slices."""
