"""What every other part builds on: images, lattices, records, validation, filters and clustering."""
