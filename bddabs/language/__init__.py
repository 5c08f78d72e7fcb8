"""From the text of a spec to an immutable `Problem`. The text is parsed, never evaluated.

`syntax` parses, `terms` builds expressions, `equations` and `reader` check the statements.
"""
