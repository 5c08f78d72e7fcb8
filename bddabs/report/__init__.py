"""A controller for people: its guarantee in words, pictures, and one HTML page.

`wording` and `views` need no matplotlib.
"""
