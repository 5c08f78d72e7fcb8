"""From an abstraction and a task to a strategy, and from that to a controller."""
