"""From expressions and plain functions to machine code, and its cache."""
