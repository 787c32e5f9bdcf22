"""The stages of a run, in order. Start at `run.py`."""
