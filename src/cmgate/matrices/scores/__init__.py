"""Metrics of scores, in scans of their own once the classes and segments are known."""
