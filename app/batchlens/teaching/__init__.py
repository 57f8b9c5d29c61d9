"""Lessons, their exercises, and the models behind the Order and Probe views."""
