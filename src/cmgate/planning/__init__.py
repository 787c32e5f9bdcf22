"""From a gate and a table's columns to picklable row expressions."""
