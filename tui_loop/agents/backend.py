"""The one interface between the engine and an agent CLI. See docs/contributing/extending.md."""

from __future__ import annotations

import os
import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tui_loop.agents.account import Account, Login
from tui_loop.agents.base import Decoder, Invocation
from tui_loop.agents.conversation import Conversation
from tui_loop.agents.environment import dropped_in
from tui_loop.config.model import Config
from tui_loop.errors import SetupFault
from tui_loop.gate.server import Decide
from tui_loop.process.run import Finished, run
from tui_loop.text import encodable


@dataclass(frozen=True, slots=True)
class Capabilities:
    """What a backend can do. The engine makes up for what is missing, or says that it is."""

    resume: bool = False  # it can go on with an earlier session
    schemas: bool = False  # it takes a JSON Schema for its answer; or else the prompt has it
    instructions: bool = False  # it takes standing instructions; or else the prompt has them
    read_only: bool = False  # it can be kept from writing; or else the tree is compared
    gate: bool = False  # its tool calls go to `decide`
    unasked: str = ""  # the calls that its gate never sees
    changes_calls: bool = False  # it runs a call in the form that the gate gives back
    sandbox: bool = False  # the system confines its commands
    limits_hosts: bool = False  # its sandbox reaches only the hosts that it is given
    cost: bool = False  # it reports dollars


class Backend(ABC):
    can = Capabilities()
    install = ""  # the command that installs it
    known_models = ".*"  # a pattern; another name draws a warning
    role_models: Mapping[str, str] = {}  # the default model for a role, such as "planner"
    sandbox_programs: tuple[str, ...] = ()  # what its sandbox needs on Linux

    def __init__(self, name: str, program: Sequence[str], config: Config, project: Path) -> None:
        self.name = name
        self.program = list(program)
        self.config = config
        self.project = project

    @property
    def is_confined(self) -> bool:
        """Whether its sessions get a confinement. Of a custom agent, we know too little."""
        if self.name in self.config.agents and not self.can.sandbox:
            return self.config.confines_agents
        return self.config.sandbox.enabled

    def open(self, request: Invocation, decide: Decide) -> Conversation:
        """Start a session. `decide` says whether each tool call may run."""
        request.prompt_file.write_bytes(encodable(self.prompt(request)).encode())
        talk = partial(self.talk, request, decide)
        return Conversation(self.decoder(request.cwd), request.log_file, talk)

    @abstractmethod
    async def talk(self, request: Invocation, decide: Decide, conversation: Conversation) -> None:
        """Run the CLI to its end, and hand its output to `conversation.receive`.

        However this ends, even by being cancelled, it must end every process that it started.
        """

    @abstractmethod
    def decoder(self, cwd: Path) -> Decoder:
        """Return a new reader for one session's output, whether live or from its log."""

    @abstractmethod
    def account(self) -> Account:
        """Return a session's environment, and where its requests go."""

    def prompt(self, request: Invocation) -> str:
        """Return the prompt as this CLI must get it."""
        return request.prompt

    async def version(self) -> str | None:
        """Return the CLI's version, if it tells one. Raises SetupFault for one that is too old."""
        found = re.search(r"\d+\.\d+\.\d+", (await self.ask("--version")).text)
        return found[0] if found else None

    async def login(self) -> Login | None:
        """Return who is signed in, or None for a CLI that cannot be asked."""
        return None

    def environment(self) -> dict[str, str]:
        return self.account().env

    async def ask(self, *words: str) -> Finished:
        """Run the CLI with these arguments, for a short answer."""
        argv = [*self.program, *words]
        return await run(argv, cwd=self.project, env=self.environment(), timeout=20)

    def knows_model(self, model: str) -> bool:
        is_named_by_others = "/" in model or self.account().gateway
        return bool(is_named_by_others or re.fullmatch(self.known_models, model))

    def program_for(self, cwd: Path, command: Sequence[str] = ()) -> list[str]:
        """Return the command, or else the program, for a session in this folder.

        It may name a file of the checkout that the workspace lacks, such as an untracked script.
        """
        words = []
        for number, word in enumerate(command or self.program):
            may_be_a_path = "/" in word or (number > 0 and "." in word)
            original = self.project / word
            if may_be_a_path and os.path.isfile(original) and not os.path.lexists(cwd / word):
                words.append(str(original))
            else:
                words.append(word)
        return words

    def find_program(self, cwd: Path | None = None) -> str:
        """Return the program's path, or raise SetupFault."""
        cwd = cwd or self.project
        program, path = self.program_for(cwd)[0], self.environment().get("PATH")
        named = str(cwd / program) if "/" in program else program
        if found := shutil.which(named, path=path):
            return found
        hint = (
            f" with '{self.install}'" if self.install else f", or fix [agents.{self.name}] command"
        )
        raise SetupFault(f"The agent's program '{program}' was not found. Install it{hint}.")

    def dropped_by_launcher(self) -> list[str]:
        """Return the dropped variables that the program names, if it is a script such as a shim."""
        try:
            with open(self.find_program(), "rb") as file:
                start = file.read(20_000)
        except (OSError, SetupFault):
            return []
        script = start.decode(errors="replace") if start.startswith(b"#!") else ""
        return dropped_in(script, self.environment())

    def gate_warning(self) -> str:
        """Return a sentence, to follow the name, on what the gate does not hold; or ""."""
        if self.can.gate:
            return self.can.unasked and f"does not ask the gate about {self.can.unasked}."
        limit = "its own sandbox is the only limit" if self.can.sandbox else "nothing limits it"
        if self.is_confined and not self.can.sandbox:
            limit = "tui-loop's sandbox is the only limit"
        return f"has no permission gate: the permission rules do not apply, and {limit}."
