"""Scripts that refit the constants of the source from generated images."""
