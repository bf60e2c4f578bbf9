"""Watching a program as it runs: its process, its windows and its pages."""
