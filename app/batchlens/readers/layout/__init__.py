"""Working out how a table is laid out: its separator, header, time and series key."""
