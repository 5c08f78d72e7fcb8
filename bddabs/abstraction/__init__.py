"""From a plant to a transition relation over cells.

`stopping` says how many points a pair needs, `tally` records what they show, `sampler` draws them.
"""
