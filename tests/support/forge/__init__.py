"""A stand-in for GitHub and GitLab on loopback. `python -m tests.support.forge` starts one."""
