"""Child processes: running them, and ending every descendant."""
