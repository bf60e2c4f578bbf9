"""Every setting, with its type and default.

`make reference` writes docs/reference/settings.md from the docstring under each one.
"""

from __future__ import annotations

from typing import Annotated, Literal

from msgspec import Meta, field

from tui_loop.config.base import CommandWords, ConfigSection, Count, Effort, Seconds, Severity
from tui_loop.config.channels import Notify, TelegramSettings
from tui_loop.config.observe import Observe
from tui_loop.config.screen import Screen
from tui_loop.config.supervise import Supervise

DEFAULT_SUBJECT = "Complete: {title}"


class Timeouts(ConfigSection, frozen=True):
    session: Seconds = Seconds(3600)
    """The limit for one session."""
    idle: Seconds = Seconds(900)
    """The limit for a session that makes no progress."""
    check: Seconds = Seconds(1200)
    """The limit for one check, `setup` or `build`."""
    approval: Seconds = Seconds(600)
    """How long a question waits, if it has a safe default."""
    git: Seconds | None = None
    """The limit for one git command, with its hooks. Unset, it is the same as `check`."""
    limit_poll: Seconds = Seconds(600)
    """The wait between tries at a usage limit that states no reset time."""
    backoff: Seconds = Seconds(15)
    """The first wait after an outage."""


class Permissions(ConfigSection, frozen=True):
    allow: list[str] = []
    """Rules for calls that pass without a question."""
    deny: list[str] = []
    """Rules for calls that never pass. They win over allow rules, your checks and your earlier
    answers."""


class PlanSettings(ConfigSection, frozen=True):
    markers: dict[str, Literal["open", "done", "failed", "skip"]] = {}
    """What other boxes mean, as in `{ "-" = "open", "~" = "skip" }`. `done` and `failed` are also
    allowed."""
    skip_sections: list[str] = []
    """Skip the tasks under headings that start with these words."""
    run_sections: list[str] = []
    """Run the tasks under headings that start with these words, even if they sound out of scope."""
    optional: Literal["run", "skip"] = "run"
    """`"skip"` skips the tasks marked `[ ]*`."""
    phases_are_stages: bool = False
    """Treat "Phase N" or "Stage N" in a heading of any level like `## Stage N`."""


class AgentSettings(ConfigSection, frozen=True):
    command: CommandWords
    """The program and its arguments. An argument that is `{prompt}` is replaced by the prompt, or
    above 120 kB by the name of its file. If no model is set, `{model}` and the option before it are
    dropped. The same is true of `{effort}`."""
    output: Literal["text", "claude", "codex"] = "text"
    """Use `"claude"` or `"codex"` for a wrapper that prints that agent's event stream."""
    drop_in: Literal["claude", "codex"] | None = None
    """Use `"claude"` or `"codex"` for a program that takes that agent's own arguments. It gets
    everything that the agent gets, including the gate. Giving `[agents.claude]` a `command` does
    the same."""
    protocol: Literal["acp"] | None = None
    """Use `"acp"` for an ACP agent."""

    def __post_init__(self) -> None:
        if self.protocol and (self.drop_in or self.output != "text"):
            raise ValueError('protocol = "acp" does not go with output or drop_in. Take those out')


class Environment(ConfigSection, frozen=True):
    keep: list[str] = []
    """Names or globs of more variables to pass to sessions, checks and hooks."""
    set: dict[str, str] = {}
    """A table of variables to set for sessions and checks."""
    trusted_gateways: list[str] = []
    """Hosts that may be sent your agent's login without a question."""


class DetectRule(ConfigSection, frozen=True):
    marker: str
    commands: list[str]


class Sandbox(ConfigSection, frozen=True):
    enabled: bool = True
    """Confines the agent's code. Setting it to `true` outright also sets `required`."""
    required: bool = False
    """Exit with 3 where no sandbox works, and hold Claude Code's commands to the allowed hosts.
    `--unattended` always does this."""
    allowed_domains: list[str] = []
    """Hosts that Claude Code's commands may reach. Claude Code adds what its own sandbox settings
    allow."""
    codex_network: bool = False
    """Let Codex's commands use the network, which it cannot limit by host. Tests that open a local
    port need it. `--unattended` turns it on."""
    confine_checks: bool = True
    """Confines checks, `setup`, `build`, git's hooks, observed apps and a workflow's commands."""
    writable: list[str] = []
    """More paths to write to, from the project's folder or `~`. They must exist. A known login
    inside one stays hidden."""
    readable: list[str] = []
    """Hidden paths to show, read-only. A socket that is shown can be used."""
    unconfined_steps: list[str] = []
    """The commands of a workflow that run outside the sandbox, with all your variables,
    such as `"./release.sh"`. Write each exactly as the workflow has it."""


class Logs(ConfigSection, frozen=True):
    keep_days: Count = 30
    """Remove runs that are older than this."""
    keep_mb: Count = 2048
    """The space that all the runs may take."""


class Worktree(ConfigSection, frozen=True):
    copy: list[str] = []
    """Untracked files to copy too, as globs."""
    max_copy_mb: Count = 4096
    """The largest ignored file or folder that is copied."""
    setup: str | None = None
    """A command that runs in each folder before `setup` does, and never in your checkout."""


class ForgeSettings(ConfigSection, frozen=True):
    poll: Seconds = Seconds(60)
    """How often the forge is asked for news."""
    bots: list[str] = []
    """The logins of bots whose comments count, such as `"reviewer[bot]"`."""
    bot_rounds: Count = 3
    """How many rounds of a bot's comments are answered in one pull request."""


class ReviewerSettings(ConfigSection, frozen=True):
    enabled: bool = False
    """Have a second model review each commit."""
    model: str | None = None
    """The model. It is required with `base_url`, and optional with `cli`."""
    base_url: str | None = None
    """The address of any OpenAI-compatible API."""
    cli: str | None = None
    """An installed agent to use instead of `base_url`."""
    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None
    """The model's temperature. It is sent only if you set it."""
    timeout: Seconds = Seconds(120)
    """The limit for one request. A retry waits for `Retry-After`, or else for
    `timeouts.backoff`."""
    wait: Seconds = Seconds(60)
    """How long a finished run waits for its reviews."""


class Config(ConfigSection, frozen=True):
    cli: str = "claude"
    """The agent that does the work."""
    model: str | None = None
    """The model. Unset, it is the agent's own. An unknown name only gives a warning."""
    effort: Effort | None = None
    """How hard the model thinks. Unset, it is the agent's own."""
    fallback_model: str | None = None
    """This model starts a task afresh when the retries run out."""
    fallback_cli: str | None = None
    """This agent takes over during a usage limit, with its own default model."""
    billing: Literal["subscription", "api", "openrouter"] = "subscription"
    """Who is billed."""
    allow_web_tools: bool = False
    """Gives sessions WebFetch and WebSearch, for any host that no rule denies. Without it, a
    `WebFetch(domain:...)` allow rule gives them WebFetch, and you are asked about other hosts."""

    max_retries: Count = 3
    """The number of attempts for each model."""
    max_cost: Annotated[float, Meta(gt=0)] | None = None
    """Pause once this run has spent this many dollars."""
    max_time: Seconds | None = None
    """Pause once this run has lasted this long."""
    max_tasks: Count | None = None
    """Pause after this many tasks."""
    max_quota: Annotated[float, Meta(gt=0, le=100)] | None = None
    """Pause once this percentage of the weekly usage limit is spent."""
    keep_going: bool = False
    """Continue with other tasks when one fails or waits for you."""
    accept_failures: bool = False
    """Excuse the failures that the checks had before the run."""
    unattended: bool = False
    """Turn on `keep_going` and `accept_failures`, and let the sandbox replace most questions."""
    in_place: bool = False
    """Work in your checkout, for a project that cannot run from a copy."""
    jobs: Annotated[int, Meta(ge=1, le=64)] = 1
    """How many tasks may run at the same time."""
    check_jobs: Count | None = None
    """The most checks that run at the same time. Unset, it is the same as `jobs`."""
    batch: bool = True
    """Run a batch in one session."""
    all_stages: bool = False
    """Continue past the end of a stage."""
    audit: bool = True
    """Audit when the whole plan is done, before `build`."""
    audit_parts: Count = 10
    """The most parts that one round reads."""
    audit_scope: Literal["project", "plan"] = "project"
    """`"plan"` limits the audit that follows a plan, as `--scope plan` does. `init` writes that for
    a project that has code. `tui-loop audit` ignores this key, and uses only its flag."""
    audit_paths: list[str] = []
    """Patterns of the files that every audit reads, as with `--path`. Empty means all."""
    audit_min_severity: Severity = "low"
    """Every audit ignores findings that are less severe than this."""
    wrap: bool = True
    """Wrap a project that tui-loop builds from nothing."""
    crash_values: bool = False
    """Save the values of a Python app's variables, text included. Run `tui-loop wrap` after you
    change it."""
    push: bool | None = None
    """Push after each commit. Unset, you are asked."""
    commit_subject: str = DEFAULT_SUBJECT
    """The template for a commit's subject."""
    notes: bool | None = None
    """Tell sessions to read `NOTES.md`, and to add what they learn. Unset, the project decides."""
    manifest: bool | None = None
    """Tell sessions to keep `CLAUDE.md` as a list of files. Unset, the project decides."""

    checks: list[str] | None = None
    """The checks, as shell lines. `[]` means none. Unset, they are detected."""
    detect: list[DetectRule] = []
    """More rules for detecting checks, such as
    `[{ marker = "mix.exs", commands = ["mix test"] }]`."""
    targeted_tests: bool = True
    """Run only the affected pytest files first, for a quick answer."""
    require_proof: bool = False
    """Commit a change to code only if a test proves it."""
    guard_tests: Literal["ask", "warn", "off"] = "ask"
    """What a change to existing tests or to the config needs. With `"warn"`, the previous tests
    run, but what they find is only a warning. With `"off"`, they do not run. The judge is still
    asked as `judge` says."""
    judge: Literal["auto", "needed", "always", "never"] = "auto"
    """`"auto"` asks the judge about every commit. `"always"` does too, but commits nothing without
    a verdict or your approval. `"needed"` asks only about a task with criteria, and where a verdict
    is always needed. With `"never"`, you decide in those cases."""
    judge_cli: str | None = None
    """The judge's agent. Unset, it is the worker's."""
    judge_model: str | None = None
    """The judge's model, of `judge_cli` or else of `cli`. Unset, it is the worker's."""
    max_file_mb: Count = 25
    """A larger file is not committed, unless LFS tracks it."""
    commit_anyway: list[str] = []
    """Files to commit although they look secret or huge, as patterns from the repository's root."""
    setup: str | None = None
    """The command that installs dependencies."""
    build: str | None = None
    """A command that runs at the end. `""` means none. Unset, it is detected."""
    run: str | None = None
    """The command that starts your app. The summary shows it, and a crash repair uses it. `""`
    means none. Unset, it is detected."""

    timeouts: Timeouts = field(default_factory=Timeouts)
    permissions: Permissions = field(default_factory=Permissions)
    plan: PlanSettings = field(default_factory=PlanSettings)
    agents: dict[str, AgentSettings] = {}
    env: Environment = field(default_factory=Environment)
    sandbox: Sandbox = field(default_factory=Sandbox)
    logs: Logs = field(default_factory=Logs)
    worktree: Worktree = field(default_factory=Worktree)
    forge: ForgeSettings = field(default_factory=ForgeSettings)
    reviewer: ReviewerSettings = field(default_factory=ReviewerSettings)
    observe: Observe = field(default_factory=Observe)
    screen: Screen = field(default_factory=Screen)
    telegram: TelegramSettings = field(default_factory=TelegramSettings)
    notify: Notify = field(default_factory=Notify)
    supervise: Supervise = field(default_factory=Supervise)

    @property
    def confines_agents(self) -> bool:
        """Whether every agent's commands run in a sandbox, which stands in for most questions."""
        return self.unattended and self.sandbox.enabled

    @property
    def requires_sandbox(self) -> bool:
        return self.sandbox.enabled and (self.unattended or self.sandbox.required)

    @property
    def limits_hosts(self) -> bool:
        """Whether an agent that can hold its commands to a list of hosts is to do so."""
        return self.requires_sandbox or (
            self.sandbox.enabled and bool(self.sandbox.allowed_domains)
        )

    @property
    def confines_checks(self) -> bool:
        return self.sandbox.enabled and self.sandbox.confine_checks
