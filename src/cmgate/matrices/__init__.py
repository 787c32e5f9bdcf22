"""From tallies to confusion matrices and the metrics of scores."""
