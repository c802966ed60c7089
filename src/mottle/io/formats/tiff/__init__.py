"""TIFF, and what ImageJ, OME, GDAL and microscopes add to it."""
