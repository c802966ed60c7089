"""What is known of one image, in memory or in blocks, and of the fields of a specimen."""
