"""What `tui-loop doctor` looks at."""
