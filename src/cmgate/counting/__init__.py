"""Turning rows and a plan into tallies, with lazy aggregations."""
