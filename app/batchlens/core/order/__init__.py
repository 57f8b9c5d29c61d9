"""Which examples come in which batch: splits, shuffles and epochs."""
