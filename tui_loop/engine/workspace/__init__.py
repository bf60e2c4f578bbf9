"""A workspace: two folders and the branch that their work is for."""
