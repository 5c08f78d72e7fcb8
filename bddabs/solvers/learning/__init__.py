"""Tabular learning under a task, by stepping the plant."""
