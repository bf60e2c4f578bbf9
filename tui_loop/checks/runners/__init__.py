"""Getting per-test results from test runners, and running chosen tests alone."""
