"""Batchlens's own files: recipes, lessons, vocabularies and recordings."""
