"""Other tools' files: exports of a controller, DRN models and HOA automata."""
