"""Files that are laid over an image: masks and scribbles."""
