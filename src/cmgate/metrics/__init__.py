"""The metric registry, and its evaluation on tallies."""
