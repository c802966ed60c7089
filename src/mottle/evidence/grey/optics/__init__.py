"""The blur and noise of the instrument, and how far to undo them."""
