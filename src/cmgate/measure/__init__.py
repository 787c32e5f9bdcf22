"""From a gate and its tables to validated counts."""
