"""What is taken out of an image before its phases are read."""
