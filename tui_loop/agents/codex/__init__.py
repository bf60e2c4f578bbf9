"""Codex: its command line, its event stream and its account."""
