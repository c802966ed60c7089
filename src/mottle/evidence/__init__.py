"""What an image says of the labels: by grey level, by texture, or as painted."""
