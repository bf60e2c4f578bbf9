"""Every setting, with its type and default. docs/configuration.md describes them."""

from __future__ import annotations

from typing import Annotated, Literal

from msgspec import Meta, field

from tui_loop.config.base import CommandWords, ConfigSection, Count, Effort, Seconds, Severity
from tui_loop.config.channels import Notify, TelegramSettings
from tui_loop.config.observe import Observe
from tui_loop.config.screen import Screen
from tui_loop.config.supervise import Supervise


class Timeouts(ConfigSection, frozen=True):
    session: Seconds = Seconds(3600)
    idle: Seconds = Seconds(900)
    check: Seconds = Seconds(1200)
    approval: Seconds = Seconds(600)
    git: Seconds | None = None  # commit hooks and pushes; the check time-out unless set
    limit_poll: Seconds = Seconds(600)
    backoff: Seconds = Seconds(15)  # the first wait after an overload or a network fault


class Permissions(ConfigSection, frozen=True):
    allow: list[str] = []
    deny: list[str] = []


class PlanSettings(ConfigSection, frozen=True):
    markers: dict[str, Literal["open", "done", "failed", "skip"]] = {}
    skip_sections: list[str] = []
    run_sections: list[str] = []
    optional: Literal["run", "skip"] = "run"
    phases_are_stages: bool = False


class AgentSettings(ConfigSection, frozen=True):
    command: CommandWords
    output: Literal["text", "claude", "codex"] = "text"
    drop_in: Literal["claude", "codex"] | None = None
    protocol: Literal["acp"] | None = None

    def __post_init__(self) -> None:
        if self.protocol and (self.drop_in or self.output != "text"):
            raise ValueError('protocol = "acp" does not go with output or drop_in. Take those out')


class Environment(ConfigSection, frozen=True):
    keep: list[str] = []
    set: dict[str, str] = {}
    trusted_gateways: list[str] = []


class DetectRule(ConfigSection, frozen=True):
    marker: str
    commands: list[str]


class Sandbox(ConfigSection, frozen=True):
    enabled: bool = True
    required: bool = False  # a run stops where no sandbox works
    allowed_domains: list[str] = []
    codex_network: bool = False
    confine_checks: bool = True  # with `setup`, `build`, git's hooks and observed apps
    writable: list[str] = []
    readable: list[str] = []


class Logs(ConfigSection, frozen=True):
    keep_days: Count = 30
    keep_mb: Count = 2048


class Worktree(ConfigSection, frozen=True):
    copy: list[str] = []
    max_copy_mb: Count = 4096  # an ignored file or folder above this is shared, or left out
    setup: str | None = None


class ForgeSettings(ConfigSection, frozen=True):
    poll: Seconds = Seconds(60)
    bots: list[str] = []  # whose comments count, although they cannot write to the repository
    bot_rounds: Count = 3


class ReviewerSettings(ConfigSection, frozen=True):
    enabled: bool = False
    model: str | None = None
    base_url: str | None = None
    cli: str | None = None  # an installed agent, in place of an endpoint
    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None
    timeout: Seconds = Seconds(120)  # for one request
    wait: Seconds = Seconds(60)  # for the reviews still in flight when the work is done


class Config(ConfigSection, frozen=True):
    cli: str = "claude"
    model: str | None = None
    effort: Effort | None = None
    fallback_model: str | None = None
    fallback_cli: str | None = None
    billing: Literal["subscription", "api", "openrouter"] = "subscription"
    allow_web_tools: bool = False

    max_retries: Count = 3
    max_cost: Annotated[float, Meta(gt=0)] | None = None
    max_time: Seconds | None = None
    max_tasks: Count | None = None
    max_quota: Annotated[float, Meta(gt=0, le=100)] | None = None  # percent of the weekly window
    keep_going: bool = False
    accept_failures: bool = False
    unattended: bool = False  # `load` turns on the settings that it stands for
    in_place: bool = False  # sessions and checks work in the checkout itself
    jobs: Annotated[int, Meta(ge=1, le=64)] = 1
    check_jobs: Count | None = None  # how many checks run at once; `jobs` unless set
    batch: bool = True
    all_stages: bool = False
    audit: bool = True
    audit_parts: Count = 10  # the most that one round reads
    audit_scope: Literal["project", "plan"] = "project"  # of the audit that follows a plan
    audit_paths: list[str] = []
    audit_min_severity: Severity = "low"
    wrap: bool = True
    crash_values: bool = False  # a crash report has the text in the app's variables
    push: bool | None = None
    commit_subject: str = "Complete: {title}"
    notes: bool | None = None  # sessions are told to add to NOTES.md; unset, the project decides
    manifest: bool | None = None  # and to keep CLAUDE.md as a list of the project's files

    checks: list[str] | None = None
    detect: list[DetectRule] = []
    targeted_tests: bool = True
    require_proof: bool = False
    guard_tests: Literal["ask", "warn", "off"] = "ask"
    judge: Literal["auto", "needed", "always", "never"] = "auto"
    judge_cli: str | None = None
    judge_model: str | None = None
    max_file_mb: Count = 25
    commit_anyway: list[str] = []
    setup: str | None = None
    build: str | None = None
    run: str | None = None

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
