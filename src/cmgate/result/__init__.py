"""What a run found: its model, its frames and its JSON."""
