"""The rows behind a check, a segment or a cell."""
