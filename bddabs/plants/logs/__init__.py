"""Recorded runs, which can be read and not stepped."""
