"""Reading tables and turning their columns into row expressions."""
