"""The gate file: its model and its loader."""
