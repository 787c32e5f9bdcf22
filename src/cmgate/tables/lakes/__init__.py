"""Table formats whose folders also hold old versions of rows: Delta, Iceberg and the like."""
