"""tui-loop runs coding agents unattended and commits only what passes the checks."""

__version__ = "0.1.0"
