"""Parallel lanes: jobs converge in worktrees, and one queue lands them."""
