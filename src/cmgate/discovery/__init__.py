"""Finding the segments where a model is worse than on the rest. Start at `search.py`."""
