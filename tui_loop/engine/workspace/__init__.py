"""A checkout or worktree: its checks, journal, recovery, merging and pushing."""
