"""A spec's requirement, compiled once into the `Task` that every solver reads."""
