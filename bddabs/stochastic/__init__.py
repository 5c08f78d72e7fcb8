"""Markov decision processes: from a spec or a file, times a task's monitor, to a probability."""
