"""Gymnasium wrappers for deep RL libraries: a task's automaton and reward, and a shield."""
