"""Paths, addresses and files, with the standard library alone."""
