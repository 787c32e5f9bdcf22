"""Judging metrics against the checks of a gate."""
