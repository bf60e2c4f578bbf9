"""tui-loop runs coding agents unattended and commits only what passes the checks."""

__version__ = "0.2.0"
