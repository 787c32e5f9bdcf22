"""Column names, SQL, bins and dates, as row expressions."""
