"""A file for each measurement. `mottle.measure.registry` lists them."""
