"""Settings: their shape, and reading them from our files and McLoop's."""
