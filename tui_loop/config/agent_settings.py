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
    ".github/mcp.json": "",
    ".github/lsp.json": "",
    ".gemini/": "settings.json policies/ .env",
    ".qwen/": "settings.json .env",
}
# Of those, the files that each agent takes from a project. They need the person's trust.
READ_BY = {
    "claude": ".claude/settings.json .claude/settings.local.json",
    "codex": ".codex/config.toml .codex/hooks.json .codex/rules/*",
    "cursor": ".cursor/cli.json .cursor/hooks.json .cursor/mcp.json .cursor/permissions.json",
    "opencode": """
        opencode.json opencode.jsonc .opencode/opencode.json .opencode/opencode.jsonc
        .opencode/plugin/* .opencode/plugins/* .opencode/tool/* .opencode/tools/*
    """,
    "copilot": """
        .mcp.json .github/mcp.json .github/lsp.json .github/hooks/*.json .github/copilot/*.json
    """,
    "gemini": ".gemini/settings.json .gemini/policies/* .gemini/.env",
    "qwen": ".qwen/settings.json .qwen/.env",
}

# The gate asks before an edit in these, and the sandbox keeps them read-only.
PLACES = tuple(place.removesuffix("/") for place in _PARTS)
# A commit that changes one of these is held for a person.
GUARDED = tuple(place + part for place, parts in _PARTS.items() for part in parts.split() or [""])


# What else Claude Code reads under `.claude/`. These grant nothing.
CLAUDE_FOLDERS = ("agents", "commands", "hooks", "rules", "skills")
