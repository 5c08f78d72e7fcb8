"""Successors from random points, with a PAC bound.

`stopping` says how many points a pair needs, `points` which, `sampler` steps them, `tally` records
what they show, and `store` keeps that.
"""
