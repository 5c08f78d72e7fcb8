"""Why there is no controller, and which change to the spec gives one."""
