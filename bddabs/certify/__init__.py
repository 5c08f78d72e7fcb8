"""A controller against the plant itself: closed-loop runs, their judges, and the `Guarantee`."""
