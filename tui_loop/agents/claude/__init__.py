"""Claude Code: its command line, its event stream and its account."""
