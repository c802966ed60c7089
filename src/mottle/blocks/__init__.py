"""Volumes larger than memory, segmented in blocks. Of its modules, only `budget` is imported by every run."""
