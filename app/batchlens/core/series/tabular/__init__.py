"""A table whose rows are independent examples: a series cut into windows of one row."""
