"""The controller, its file and its runtime. Loading one imports no compiler and no BDD engine."""
