"""Finding the segments where a model is worse than on the rest."""

from cmgate.discovery.search import discover

__all__ = ["discover"]
