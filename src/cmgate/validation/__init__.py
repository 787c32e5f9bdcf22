"""The Pandera schema that decides whether a table is valid."""
