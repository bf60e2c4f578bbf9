"""The permission gate that every Claude Code tool call passes."""
