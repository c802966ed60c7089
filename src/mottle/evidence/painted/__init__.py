"""Segmentation from painted strokes: experts that are weighed by how well they predict strokes that were left out."""
