"""What is known of each ACP agent. docs/reference/permissions.md lists what each does unasked."""

from __future__ import annotations

import json
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from tui_loop.agents.acp.calls import HOOKED
from tui_loop.agents.base import Json


@dataclass(frozen=True, slots=True, kw_only=True)
class Preset:
    """The defaults describe an agent of which we know only that it speaks the protocol."""

    command: Sequence[str] = ()  # [agents.NAME] can replace it
    arguments: Sequence[str] = ()  # always added; `{model}` and `{effort}` are filled in
    read_only_arguments: Sequence[str] = ()
    install: str = ""
    sign_in: str = "Sign in with the agent's own command."

    variables: Sequence[str] = ()  # names or globs to pass on
    addresses: Mapping[str, str] = field(default_factory=dict)  # each goes only with this key
    config_files: Sequence[str] = ()  # the variables that these name are passed on too
    names_variable: str = ""  # a pattern for how they name one
    adds_to_config: str = ""  # a pattern for what it writes into those files by itself
    folders: Sequence[str] = ()  # its own, which it may write to in our sandbox
    settings: Sequence[str] = ()  # what it may only read there; first, its config folder
    logins: Sequence[str] = ()  # where else it looks for a login; shown if none of `keys` is set
    keys: Sequence[str] = ()
    # It does not start unless it finds or can write this .gitignore in each of its config folders.
    gitignore: str = ""

    unasked: str = "whatever it chooses to do unasked, which often includes reading files"
    unasked_commands: str = ""  # a pattern for the harmless lines that it never asks about
    mode: str = ""  # the session mode in which it asks; `{unique}` is a name that no config has
    config_variable: str = ""  # takes `config`, as JSON, with what the person has put there
    config: Json = field(default_factory=dict)
    read_only_config: Json = field(default_factory=dict)
    # Written to a private folder, which is `{folder}` in `arguments` and `set_variables`. In a
    # JSON file, "{hook}" is the command that sends a call to the gate.
    files: Mapping[str, str] = field(default_factory=dict)
    set_variables: Mapping[str, str] = field(default_factory=dict)
    tool_names: Mapping[str, str] = field(default_factory=dict)  # from its title to the gate's name
    title_is_command: bool = False  # the CLI, and not the model, writes the title of a command
    asks_before_details: bool = False  # a request can come before the update that has its input

    resume: bool = False
    cost: bool = False
    usage_is_total: bool = False  # each answer counts the earlier ones of this process too
    errors_in_prose: bool = True
    note_prefixes: tuple[str, ...] = ()  # start a piece of prose that is the CLI's, not the model's
    failed_request: str = ""  # a pattern for the stderr line of a model request that failed


# What the shell does by itself, with no redirection and no command inside it.
_NO_PROGRAM = (
    r"((cd|pushd|popd|export|unset|\[\[?)( [^;&|<>`(\n]*)?"
    r"|\w+=('[^']*'|\"[^\"`(\\]*\"|[^\s;&|<>`(\\'\"])* *)"
)
_OPENCODE = Preset(
    # A plugin could answer the questions itself, so --pure loads none.
    command=["opencode", "acp", "--pure"],
    arguments=["--print-logs", "--log-level", "ERROR"],
    install="npm install -g opencode-ai",
    sign_in="Run 'opencode auth login', or set your provider's key.",
    variables="""
        OPENCODE_CONFIG OPENCODE_CONFIG_DIR OPENCODE_CONFIG_CONTENT OPENCODE_DISABLE_*
        OPENCODE_MODELS_* OPENCODE_API_KEY ANTHROPIC_API_KEY OPENAI_API_KEY OPENROUTER_API_KEY
        GEMINI_API_KEY GOOGLE_GENERATIVE_AI_API_KEY GROQ_API_KEY MISTRAL_API_KEY XAI_API_KEY
        DEEPSEEK_API_KEY CEREBRAS_API_KEY TOGETHER_API_KEY FIREWORKS_API_KEY MOONSHOT_API_KEY
        AZURE_API_KEY AZURE_RESOURCE_NAME npm_config_offline
    """.split(),
    addresses={"ANTHROPIC_BASE_URL": "ANTHROPIC_API_KEY", "OPENAI_BASE_URL": "OPENAI_API_KEY"},
    config_files=[
        f"{folder}/opencode.{kind}"
        for folder in ("{XDG_CONFIG_HOME}/opencode", "{OPENCODE_CONFIG_DIR}", ".", ".opencode")
        for kind in ("json", "jsonc")
    ]
    + ["{OPENCODE_CONFIG}", "{XDG_CONFIG_HOME}/opencode/config.json"],
    names_variable=r"\{env:(\w+)\}",
    adds_to_config=r'"\$schema":\s*"[^"]*",?',
    folders=[f"{{XDG_{kind}_HOME}}/opencode" for kind in ("DATA", "STATE", "CACHE")],
    settings=[
        "{XDG_CONFIG_HOME}/opencode",
        "{OPENCODE_CONFIG_DIR}",
        "{OPENCODE_CONFIG}",
        ".opencode",
    ],
    gitignore="node_modules\npackage.json\npackage-lock.json\nbun.lock\n.gitignore\n",
    unasked=(
        "a shell line that starts no program, such as 'cd', or the custom tools, formatters and "
        "language servers in its config"
    ),
    unasked_commands=rf"{_NO_PROGRAM}((&&|\|\||;|\n)\s*{_NO_PROGRAM})*;?",
    # An agent's own rules beat all others, and no config can have rules for an unknown name.
    mode="{unique}",
    config_variable="OPENCODE_CONFIG_CONTENT",
    config={
        "share": "disabled",
        "autoupdate": False,
        "agent": {
            "{unique}": {
                "mode": "primary",
                "permission": {
                    "*": "ask",
                    "external_directory": "allow",  # the call itself is asked about next
                    # Each of these hands over to another agent, which has other rules.
                    **dict.fromkeys(["task", "plan_enter", "plan_exit"], "deny"),
                    "question": "deny",
                },
            }
        },
    },
    read_only_config={"agent": {"{unique}": {"permission": {"bash": "deny", "edit": "deny"}}}},
    tool_names={
        "glob": "Glob",
        "todowrite": "TodoWrite",
        "skill": "Skill",
        "websearch": "WebSearch",
    },
    asks_before_details=True,
    resume=True,
    cost=True,
    errors_in_prose=False,
    failed_request=r'message="stream error".* small=false .*error\.error="?(?:AI_\w+: )?([^"]*)',
)
_CACHES = "{HOME}/Library/Caches" if sys.platform == "darwin" else "{XDG_CACHE_HOME}"
_COPILOT_KEYS = "COPILOT_GITHUB_TOKEN,COPILOT_PROVIDER_API_KEY,COPILOT_PROVIDER_BEARER_TOKEN"
# Under the event name PreToolUse, a hook gets and gives the same JSON as Claude Code's.
_COPILOT_HOOK = {
    "type": "command",
    "matcher": "|".join(HOOKED),
    "bash": "{hook}",
    "timeoutSec": 86400,
}
_COPILOT = Preset(
    command=["copilot", "--acp", "--disable-builtin-mcps"],
    arguments=[
        *("--no-ask-user", "--no-remote-export", f"--secret-env-vars={_COPILOT_KEYS}"),
        *("--plugin-dir", "{folder}"),
        *("--model", "{model}", "--reasoning-effort", "{effort}"),
    ],
    read_only_arguments=["--excluded-tools=bash,create,edit,apply_patch,task"],
    install="npm install -g @github/copilot",
    sign_in="Run 'copilot login', or set COPILOT_GITHUB_TOKEN or your provider's key.",
    variables="""
        COPILOT_HOME COPILOT_GITHUB_TOKEN COPILOT_GH_HOST GH_HOST COPILOT_MODEL COPILOT_PROVIDER_*
        COPILOT_OFFLINE COPILOT_AUTO_UPDATE COPILOT_AUTO_TIER COPILOT_CUSTOM_INSTRUCTIONS_DIRS
    """.split(),
    folders=["{COPILOT_HOME}", f"{_CACHES}/copilot"],
    # The keychain, or libsecret over D-Bus. With neither, it takes the login of gh.
    logins=["{HOME}/Library/Keychains", "{SESSION_BUS}", "{XDG_CONFIG_HOME}/gh"],
    keys=["COPILOT_GITHUB_TOKEN", "COPILOT_PROVIDER_BASE_URL"],
    settings=[
        f"{{COPILOT_HOME}}/{name}"
        for name in ("settings.json", "mcp-config.json", "permissions-config.json", "hooks")
    ],
    unasked="the instruction files that it reads, its own notes, or the hooks in its config",
    unasked_commands="^$",  # listing and stopping its own shells: calls that have no line
    # Saved approvals and a project's hooks switch its own questions off, but not a plugin's hook.
    files={
        "plugin.json": json.dumps({"name": "tui-loop", "hooks": "hooks.json"}),
        "hooks.json": json.dumps({"version": 1, "hooks": {"PreToolUse": [_COPILOT_HOOK]}}),
    },
    resume=True,
    usage_is_total=True,
    note_prefixes=("Info: ", "Warning: ", "Error: "),
)
_GEMINI_POLICY = """
[[rule]]
toolName = ["run_shell_command", "write_file", "replace", "read_file"]
decision = "ask_user"
priority = 999
"""
_READING_COMMAND = (
    r"(cat|cd|cut|echo|expr|false|find|grep|head|id|ls|nl|numfmt|paste|pwd|rev|rg|sed -n|seq|stat"
    r"|tac|tail|tr|true|uname|uniq|wc|which|whoami|git (branch|diff|log|show|status))"
    r"( ('[^']*'|\"[^\"`$]*\"|[^;&|<>`$\n'\"])*)?"
)
_GEMINI = Preset(
    command=["gemini", "--acp"],
    arguments=[
        *("--approval-mode", "default", "--admin-policy", "{folder}/ask.toml"),
        *("--model", "{model}"),
    ],
    install="npm install -g @google/gemini-cli",
    sign_in="Run 'gemini' and sign in, or set GEMINI_API_KEY.",
    variables="""
        GEMINI_API_KEY GEMINI_MODEL GEMINI_CLI_HOME GOOGLE_API_KEY GOOGLE_CLOUD_PROJECT
        GOOGLE_CLOUD_LOCATION GOOGLE_GENAI_USE_VERTEXAI GOOGLE_APPLICATION_CREDENTIALS
    """.split(),
    addresses={"GOOGLE_GEMINI_BASE_URL": "GEMINI_API_KEY"},
    folders=["{GEMINI_CLI_HOME}/.gemini"],
    logins=[
        "{GOOGLE_APPLICATION_CREDENTIALS}",
        "{XDG_CONFIG_HOME}/gcloud/application_default_credentials.json",
    ],
    keys=["GEMINI_API_KEY", "GOOGLE_API_KEY"],
    settings=[f"{{GEMINI_CLI_HOME}}/.gemini/{name}" for name in ("settings.json", "policies")],
    unasked="searching and listing files, or commands that it takes to only read, such as 'cat'",
    unasked_commands=rf"{_READING_COMMAND}((\|\|?|&&|;) *{_READING_COMMAND})*",
    files={"ask.toml": _GEMINI_POLICY},  # an administrator's policy beats the user's
    title_is_command=True,
)
_QWEN = Preset(
    command=["qwen", "--acp"],
    arguments=["--approval-mode", "default", "--model", "{model}"],
    install="npm install -g @qwen-code/qwen-code",
    sign_in="Run 'qwen' and sign in with /auth, or set your provider's key.",
    variables="""
        QWEN_HOME QWEN_MODEL DASHSCOPE_API_KEY BAILIAN_CODING_PLAN_API_KEY OPENAI_API_KEY
        OPENAI_MODEL ANTHROPIC_API_KEY ANTHROPIC_MODEL
    """.split(),
    addresses={"ANTHROPIC_BASE_URL": "ANTHROPIC_API_KEY", "OPENAI_BASE_URL": "OPENAI_API_KEY"},
    config_files=["{QWEN_HOME}/settings.json", ".qwen/settings.json"],
    names_variable=r'"envKey"\s*:\s*"(\w+)"',
    folders=["{QWEN_HOME}"],
    unasked="its to-do list, memory and subagents, or the hooks in its settings",
    # The rules of all its settings files add up, and an ask rule beats an allow rule.
    files={"ask.json": json.dumps({"permissions": {"ask": ["Bash", "Edit", "Write", "Read"]}})},
    set_variables={"QWEN_CODE_SYSTEM_DEFAULTS_PATH": "{folder}/ask.json"},
)
# Where these folders are when their variables are not set, from the home folder.
USUAL_PLACES = {
    "HOME": "",
    "XDG_CONFIG_HOME": ".config",
    "XDG_DATA_HOME": ".local/share",
    "XDG_STATE_HOME": ".local/state",
    "XDG_CACHE_HOME": ".cache",
    "COPILOT_HOME": ".copilot",
    "GEMINI_CLI_HOME": "",
    "QWEN_HOME": ".qwen",
}
PRESETS = {"opencode": _OPENCODE, "copilot": _COPILOT, "gemini": _GEMINI, "qwen": _QWEN}
