"""From files to corpora, series and batches."""
