"""Opening files, folders, URLs and frames as tables."""
