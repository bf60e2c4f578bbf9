"""The agent CLIs: command lines, event streams, errors and environment."""
