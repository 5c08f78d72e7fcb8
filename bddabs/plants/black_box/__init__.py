"""Plants that can only be called: a `simulator` of each kind answers `requests` in `workers`."""
