"""The data types and the pipeline: no Qt, no torch, no files."""
