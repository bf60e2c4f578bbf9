"""Doing one action after another, on the apps and the page that earlier ones opened."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tui_loop.config.observe import Observe
from tui_loop.observe import monitor
from tui_loop.observe.actions import Action
from tui_loop.observe.desktop import desktop
from tui_loop.observe.monitor import Program, WatchResult
from tui_loop.observe.tools import ActionFailed, Tools, Unavailable
from tui_loop.observe.web import Browser
from tui_loop.process.run import Wrapper
from tui_loop.text import clean, head, listing, plural, slug

_AFTERMATH = 0.5  # seconds for a click to bring an app down
_WINDOW_WAIT = 3
_ELEMENTS_KEPT = 8000


@dataclass(frozen=True, slots=True)
class Observation:
    ok: bool
    headline: str
    detail: str = ""
    code: int | None = None  # of a program that exited

    @classmethod
    def of(cls, watched: WatchResult) -> Observation:
        return cls(watched.ok, watched.headline, watched.detail, watched.code)

    def __str__(self) -> str:
        return f"{self.headline}\n{self.detail}".strip()


class Probe:
    def __init__(
        self,
        cwd: Path,
        env: Mapping[str, str],
        settings: Observe,
        folder: Path,
        wrap: Wrapper | None = None,
    ) -> None:
        """Start with nothing open. Screenshots go to `folder`, and `wrap` confines the apps."""
        self._wrap = wrap
        self._cwd = cwd
        self._env = env
        self._settings = settings
        self.folder = folder
        self._tools = Tools(env, settings.limit)
        self._browser = Browser(self._tools, settings)
        self._apps: dict[Action, Program] = {}
        self._pictures = 0

    @property
    def has_apps(self) -> bool:
        return bool(self._apps)

    def use_variables(self, env: Mapping[str, str]) -> None:
        """Give these to the apps that start from now on."""
        self._env = env

    async def end_apps(self) -> None:
        while self._apps:
            await self._apps.popitem()[1].end()

    async def close(self) -> None:
        try:
            await self._browser.close()
        finally:
            await self.end_apps()

    async def do(self, action: Action, *, is_replay: bool = False) -> Observation:
        """Do the action, and return what was seen.

        Raises Unavailable for what this machine cannot do.
        """
        try:
            seen = await self._do(action, is_replay)
        except ActionFailed as failed:
            seen = Observation(False, str(failed), failed.detail)
        if action.name == "click_button" and self._apps:
            await asyncio.sleep(_AFTERMATH)
        return await self.crashed_app(seen) or seen

    async def crashed_app(
        self, seen: Observation, *, may_have_quit: bool = False
    ) -> Observation | None:
        """Return the failure of an app that was launched earlier, and has crashed since."""
        for launch, app in list(self._apps.items()):
            if ending := await app.ending():
                del self._apps[launch]
                # An app that detached has no exit code, and the person may have closed it.
                unexplained = ending.code is None and not ending.evidence
                if not ending.ok and not (may_have_quit and unexplained):
                    name = launch.detail or f"`{launch.target}`"
                    detail = f"{seen}\n\n{ending.detail}".strip()
                    return Observation(False, f"CRASHED: {name} {ending.why}", detail)
        return None

    async def _do(self, action: Action, is_replay: bool) -> Observation:
        if action.name == "run_cli":
            settings = self._settings.for_replay() if is_replay else self._settings
            return Observation.of(
                await monitor.run_command(action.target, self._cwd, self._env, settings, self._wrap)
            )
        if action.name == "run_gui":
            return Observation.of(await self._launch(action))
        if action.is_web:
            return Observation(True, *await self._browser.do(action, self._picture(action)))
        screen, app = desktop(self._tools), action.target
        if action.name == "list_elements":
            listed = head(clean(await screen.elements(app)), _ELEMENTS_KEPT)
            return Observation(True, f"OK: the controls of {app} are listed", listed)
        if action.name == "click_button":
            await screen.click(app, action.detail)
            return Observation(True, f"OK: clicked '{action.detail}' in {app}")
        deadline = time.monotonic() + min(_WINDOW_WAIT, self._settings.limit)
        while not (titles := await screen.windows(app)):
            if time.monotonic() > deadline:
                raise ActionFailed(f"{app} has no window")
            await asyncio.sleep(0.5)  # each look goes through every process
        if action.name == "screenshot":
            await screen.capture(app, path := self._picture(action))
            return Observation(True, f"OK: saved {path}")
        return Observation(
            True, f"OK: {app} has {plural(len(titles), 'window')}", clean(listing(titles))
        )

    def _picture(self, action: Action) -> Path:
        if action.name == "screenshot":
            self._pictures += 1
            self.folder.mkdir(parents=True, exist_ok=True)
        return self.folder / f"{self._pictures:02}-{slug(action.target) or 'window'}.png"

    async def _launch(self, action: Action) -> WatchResult:
        """Launch the app and watch it.

        If it is well, leave it running for the actions that follow.
        """
        settings, name = self._settings, action.detail
        if earlier := self._apps.pop(action, None):
            await earlier.end()
        app = self._apps[action] = Program(action.target, self._cwd, self._env, name, self._wrap)
        watched = await app.stays_up(settings.watch, settings.silence)
        with suppress(Unavailable):
            if watched.ok and name and await desktop(self._tools).is_frozen(name):
                watched = await app.hung("does not answer the desktop", app.processes)
        if not watched.ok or watched.code is not None:
            await self._apps.pop(action).end()
        return watched
