"""Sets as arrays with a bit for each member, for those that BDDs do not compress."""
