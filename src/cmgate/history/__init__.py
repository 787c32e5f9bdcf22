"""Recorded runs, over time."""
