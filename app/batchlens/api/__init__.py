"""The calls that `batchlens` itself offers, one module each."""
