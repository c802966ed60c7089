"""Measurements of label arrays, and their intervals.

Here a label array numbers the phases by row, 1 to K, with 0 outside the mask.
"""
