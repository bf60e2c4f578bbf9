"""Where agents keep their settings in a project."""

# For each file or folder, the parts of it that can grant a right or start a program. With no
# parts, all of it can. A slash at the end marks a folder.
_PARTS = {
    ".claude/": "settings.json settings.local.json",
    ".mcp.json": "",
    ".codex/": "",
    ".cursor/": "cli.json hooks.json mcp.json permissions.json",
    "opencode.json": "",
    "opencode.jsonc": "",
    ".opencode/": "opencode.json opencode.jsonc agent/ agents/ plugin/ plugins/ tool/ tools/",
    ".github/hooks/": "",
    ".github/copilot/": "",
    ".gemini/": "settings.json policies/",
    ".qwen/": "settings.json",
}

# The gate asks before an edit in these, and the sandbox keeps them read-only.
PLACES = tuple(place.removesuffix("/") for place in _PARTS)
# A commit that changes one of these is held for a person.
GUARDED = tuple(place + part for place, parts in _PARTS.items() for part in parts.split() or [""])


# What else Claude Code reads under `.claude/`. These grant nothing.
CLAUDE_FOLDERS = ("agents", "commands", "hooks", "rules", "skills")
