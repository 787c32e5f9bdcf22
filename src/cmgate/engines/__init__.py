"""Where rows are counted: on this machine or on Spark."""
