"""A gate's rows: its predictions, joined with their labels."""
