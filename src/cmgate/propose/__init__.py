"""Proposing a gate from a good run."""
