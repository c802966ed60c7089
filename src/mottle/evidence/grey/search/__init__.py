"""The search for the readings of an image, and the choice among them."""
