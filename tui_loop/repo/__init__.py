"""The git repository: work tree, commits, history and remotes."""
