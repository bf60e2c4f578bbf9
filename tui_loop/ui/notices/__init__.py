"""One-way notices, fanned out by apprise."""
