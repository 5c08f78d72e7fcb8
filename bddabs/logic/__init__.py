"""Temporal formulas, their direct meaning, and their automata."""
