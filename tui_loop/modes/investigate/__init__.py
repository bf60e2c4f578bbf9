"""Investigating a runtime bug, in a worktree of its own."""
