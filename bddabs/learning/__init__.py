"""Learning under a task by stepping the plant, verifying what was learned, and shielding it."""
