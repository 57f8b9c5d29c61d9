"""From a table of readings to a feed of windows: time order, gaps, columns and the ledger."""
