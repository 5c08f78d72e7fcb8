"""A controller for people: its guarantee in words, pictures, and one HTML page.

Only `figures` and `page` import matplotlib.
"""
