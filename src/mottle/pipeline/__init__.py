"""Prepare, fit, sample: the same three steps for every kind of evidence."""
