"""HDF5, and what NeXus and other conventions add to it."""
