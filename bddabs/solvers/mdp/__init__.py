"""The greatest probability of a task on an MDP, with bounds that hold under rounding."""
