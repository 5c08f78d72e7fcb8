"""From the text of a spec to an immutable `Problem`. The text is parsed, never evaluated.

`syntax` parses, `terms` and `temporal` build expressions and formulas, `reader` joins the
statements, and `edits` writes variants of a spec.
"""
