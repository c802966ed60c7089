"""The formats of instruments' own programs."""
