"""Taking issues to pull requests: one with `--issue`, or all that have a label."""
