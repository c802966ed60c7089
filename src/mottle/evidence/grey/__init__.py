"""Phases that differ in grey level or colour."""
