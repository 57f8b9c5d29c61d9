"""The findings, by subject."""
