"""Segmentation by texture: models of each class, and labels from coarse to fine."""
