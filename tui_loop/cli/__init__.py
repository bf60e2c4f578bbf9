"""Argument parsing and wiring, one module per command."""
