"""Successors that over-approximate the plant: from its equations, or from a growth bound."""
