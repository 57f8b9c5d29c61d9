"""Tables: delimited text, JSON records and Parquet, read as a series or as a corpus."""
