"""Segmentation by grey level: starting values, the learned model, and the run that uses it."""
