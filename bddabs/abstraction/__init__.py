"""From a plant to a finite model over cells: a `relation` for games, or a `markov` model.

`plan` chooses how a relation is found: `sampled` pair by pair, from a log, or from `tables` that
are sampled or `enclosed`.
"""
