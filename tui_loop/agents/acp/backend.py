"""Starting an ACP agent: its command line, environment and config."""

from __future__ import annotations

import asyncio
import importlib
import json
import os
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, contextmanager, suppress
from pathlib import Path

from tui_loop.agents.account import Account
from tui_loop.agents.acp.events import AcpDecoder
from tui_loop.agents.acp.permissions import Gatekeeper
from tui_loop.agents.acp.presets import USUAL_PLACES, Preset
from tui_loop.agents.backend import Backend, Capabilities
from tui_loop.agents.base import Invocation, Json
from tui_loop.agents.conversation import Conversation
from tui_loop.agents.custom import filled_in
from tui_loop.agents.environment import exported, session_environment
from tui_loop.agents.own_files import with_own_files
from tui_loop.config.model import Config
from tui_loop.errors import SetupFault
from tui_loop.files import read_file, read_text, write_atomic
from tui_loop.gate.server import Decide, hook_script
from tui_loop.limits import OverLimit
from tui_loop.process.pipes import on_pipes
from tui_loop.process.sandbox import Confinement, confined, session_bus


class Acp(Backend):
    def __init__(
        self, name: str, command: Sequence[str], preset: Preset, config: Config, project: Path
    ) -> None:
        """Set up the backend. With no `command`, the preset's is used."""
        self._command = command or preset.command
        super().__init__(name, self._command[:1], config, project)
        self._preset = preset
        self.install = "" if command else preset.install
        self.can = Capabilities(
            resume=preset.resume, gate=True, unasked=preset.unasked, cost=preset.cost
        )

    async def talk(self, request: Invocation, decide: Decide, conversation: Conversation) -> None:
        preset, state = self._preset, conversation.state
        assert isinstance(state, AcpDecoder)
        gatekeeper = Gatekeeper(decide, state, preset, request.cwd)
        unique = f"tui-loop-{os.urandom(6).hex()}"
        words = [*self._command, *preset.arguments]
        if request.read_only:
            words += preset.read_only_arguments
        choices = {
            "mode": preset.mode.replace("{unique}", unique),
            "model": None if "{model}" in " ".join(words) else request.model,
            "thought_level": None if "{effort}" in " ".join(words) else request.effort,
        }
        async with AsyncExitStack() as stack:
            if preset.adds_to_config:
                names = [*_places(preset.config_files, request.env)]
                bases = (request.cwd, *request.cwd.parents)
                paths = {base / name for base in bases for name in names if not name.is_absolute()}
                stack.enter_context(_without_additions(paths, preset.adds_to_config))
            folder = await self._write_files(stack, request, gatekeeper)
            words = self.program_for(request.cwd, words)
            argv = filled_in([word.replace("{folder}", folder) for word in words], request)
            env = request.env | self._own_config(request, unique)
            env |= {name: v.replace("{folder}", folder) for name, v in preset.set_variables.items()}
            if request.confinement:
                confinement = self._with_own_folders(request.confinement, argv, request)
                argv = confined(argv, confinement, request.cwd, env)
            piped = await stack.enter_async_context(on_pipes(argv, cwd=request.cwd, env=env))
            # The library takes most of a second to load, and the screen must not wait for it.
            await asyncio.to_thread(importlib.import_module, "acp")
            from tui_loop.agents.acp.client import AcpClient

            chosen = {category: value for category, value in choices.items() if value}
            prompt = read_file(request.prompt_file).decode()
            await AcpClient(piped, conversation, state, gatekeeper).run(request, prompt, chosen)

    async def _write_files(
        self, stack: AsyncExitStack, request: Invocation, gatekeeper: Gatekeeper
    ) -> str:
        """Write the preset's files to a private folder that lasts as long as `stack`."""
        folder = stack.enter_context(tempfile.TemporaryDirectory(dir=request.hooks.folder))
        for name, text in self._preset.files.items():
            if '"{hook}"' in text:
                hook = await stack.enter_async_context(
                    request.hooks.session(gatekeeper.answer_hook)
                )
                text = text.replace('"{hook}"', json.dumps(hook))
            Path(folder, name).write_text(text)
        return folder

    def _with_own_folders(
        self, confinement: Confinement, argv: Sequence[str], request: Invocation
    ) -> Confinement:
        """Open the sandbox to the agent's login and state, and to what our hook needs."""
        preset = self._preset
        folders = list(_places(preset.folders, request.env))
        for folder in folders:
            folder.mkdir(parents=True, exist_ok=True)  # only what exists can be opened
        # A relative name counts in the project, in each folder above it, and at home.
        bases = (request.cwd, *request.cwd.parents, Path.home())
        settings = {base / path for path in _places(preset.settings, request.env) for base in bases}
        if preset.gitignore:
            next(_places(preset.settings, request.env)).mkdir(parents=True, exist_ok=True)
            for path in settings:
                with suppress(OSError), (path / ".gitignore").open("x") as file:
                    file.write(preset.gitignore)
        ours = (request.hooks.folder, hook_script(), sys.prefix, sys.base_prefix)
        names = [] if folders else [self.name, os.path.basename(self.program[0])]
        confinement = with_own_files(confinement, names, argv, request)
        if not any(map(request.env.get, preset.keys)):
            confinement = confinement.giving("read", *_logins(preset, request.env))
        return confinement.giving("write", *folders).giving("read", *settings, *ours)

    def _own_config(self, request: Invocation, unique: str) -> dict[str, str]:
        """Return the variable that holds the preset's config, laid over the person's own."""
        preset, name = self._preset, self._preset.config_variable
        if not name:
            return {}
        try:
            config = _merged(dict(json.loads(request.env.get(name) or "{}")), preset.config)
        except (ValueError, TypeError) as error:
            raise SetupFault(
                f"{name} is not a plain JSON object ({error}), so tui-loop cannot add its rules. "
                "Take out any comments, or move its content to the agent's config file."
            ) from None
        config = _merged(config, preset.read_only_config if request.read_only else {})
        return {name: json.dumps(config).replace('"{unique}"', f'"{unique}"')}

    def prompt(self, request: Invocation) -> str:
        """Keep a leading `/word` from being run as one of the agent's commands."""
        text = request.prompt
        return f"Request:\n{text}" if text.lstrip().startswith("/") else text

    def decoder(self, cwd: Path) -> AcpDecoder:
        return AcpDecoder(cwd, self._preset)

    def account(self) -> Account:
        preset = self._preset
        env = session_environment(self.config, preset.variables)
        named = [address for address, key in preset.addresses.items() if env.get(key)]
        texts = [env.get(preset.config_variable, "")]
        for path in _places(preset.config_files, env):
            with suppress(OSError, ValueError):
                texts.append(read_text(self.project / path))
        if preset.names_variable:
            named += re.findall(preset.names_variable, "\n".join(texts))
        return Account(exported(named) | env)

    async def version(self) -> str | None:
        """Return the CLI's version, but only for a preset.

        Another program may not know `--version`.
        """
        return await super().version() if self.install else None


def _logins(preset: Preset, env: Mapping[str, str]) -> list[Path]:
    """Return the places outside its own folders in which the agent looks for a login."""
    bus = session_bus(env)
    return list(_places(preset.logins, {**env, "SESSION_BUS": bus}))


def _places(patterns: Iterable[str], env: Mapping[str, str]) -> Iterator[Path]:
    """Yield each path with its `{VARIABLE}` filled in, but none whose variable is not set."""
    home = env.get("HOME") or str(Path.home())
    values = {name: f"{home}/{usual}" for name, usual in USUAL_PLACES.items()}
    values |= {name: value for name, value in env.items() if value}
    for pattern in patterns:
        with suppress(KeyError):
            yield Path(pattern.format_map(values))


@contextmanager
def _without_additions(paths: Iterable[Path], pattern: str) -> Iterator[None]:
    """Put back each file whose only change is that addition, which is not the session's work."""
    before = {path: read_file(path) for path in paths if path.is_file()}
    try:
        yield
    finally:
        for path, old in before.items():
            with suppress(OSError, OverLimit):
                new, count = re.subn(pattern.encode(), b"", read_file(path), count=1)
                if count and b"".join(new.split()) == b"".join(old.split()):
                    write_atomic(path.resolve(), old, sync=False)


def _merged(base: Json, over: Json) -> Json:
    result = dict(base)
    for key, value in over.items():
        both_tables = isinstance(value, dict) and isinstance(base.get(key), dict)
        result[key] = _merged(base[key], value) if both_tables else value
    return result
