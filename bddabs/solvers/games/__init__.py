"""Games against the abstraction's uncertainty, solved as BDD fixed points."""
