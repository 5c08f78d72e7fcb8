"""Geometry: expressions, their interval enclosures, the grid and its quantiser, and regions.

Needs NumPy alone.
"""
