"""Making sense of batches that someone else built."""
