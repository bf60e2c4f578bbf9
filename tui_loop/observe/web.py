"""One page in a headless Chromium, kept from action to action."""

from __future__ import annotations

import asyncio
import os
import shutil
import sys
from collections import deque
from contextlib import AsyncExitStack, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from tui_loop.config.observe import Observe
from tui_loop.observe.actions import Action
from tui_loop.observe.tools import ActionFailed, Tools, Unavailable
from tui_loop.process import descendants
from tui_loop.text import clean, duration, head, one_line

if TYPE_CHECKING:
    from playwright.async_api import ConsoleMessage, Page

_BROWSERS = (
    *("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "microsoft-edge"),
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Microsoft Edge.app/Contents/MacOS/Microsoft Edge",
)
_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
_TEXT_KEPT = 6000
_ERRORS_KEPT = 20
_SETTLE_MS = 2000  # a page that polls never falls quiet


def browser_for_scripts(settings: Observe) -> tuple[str, str] | None:
    """Return a Python that has Playwright, and the arguments that launch a browser with it."""
    if find_spec("playwright") is None:
        return None
    names = [os.path.expanduser(settings.browser)] if settings.browser else _BROWSERS
    program = next(filter(None, map(shutil.which, names)), None)
    arguments = [f"executable_path={program!r}"] if program else []  # or else Playwright's own
    return sys.executable, ", ".join([*arguments, f"args={_FLAGS!r}"])


class Browser:
    def __init__(self, tools: Tools, settings: Observe) -> None:
        self._tools = tools
        self._settings = settings
        self._open = AsyncExitStack()
        self._page: Page | None = None
        self._console: deque[str] = deque(maxlen=_ERRORS_KEPT)
        self._uncaught: deque[str] = deque(maxlen=_ERRORS_KEPT)

    async def close(self) -> None:
        self._page = None
        with suppress(Exception):  # it may be gone already
            await self._open.aclose()

    async def do(self, action: Action, picture: Path) -> tuple[str, str]:
        """Do the action. Return what happened, and details that include the page's new errors."""
        try:
            from playwright.async_api import Error
            from playwright.async_api import TimeoutError as TookTooLong
        except ImportError:
            hint = "pipx inject tui-loop playwright, or pip install it beside tui-loop"
            raise Unavailable(f"Web actions need Playwright: {hint}") from None
        url = action.target if action.name in ("navigate", "page_text") else ""
        if not url and self._page is None:
            raise ActionFailed("No page is open. Put an [AUTO:navigate] task before this one")
        problem = said = text = ""
        try:
            page = self._page or await self._start()
            async with asyncio.timeout(self._settings.limit + 5):
                said, text = await self._act(page, action, url, picture)
        except (TimeoutError, TookTooLong):
            problem = await self._why_so_long(action)
        except (Error, ActionFailed) as error:
            problem = one_line(str(error).partition("\n")[0], 300)
            text = error.detail if isinstance(error, ActionFailed) else ""
            if "crashed" in problem or "has been closed" in problem:
                await self.close()
            elif "net::" in problem and self._page:
                with suppress(Error):  # Chromium's error page would cut the next load short
                    await self._page.wait_for_url("chrome-error://*/", timeout=_SETTLE_MS)
        if self._uncaught and not problem:
            first = self._uncaught[0].partition("\n")[0]
            problem = f"The page threw an uncaught error: {one_line(first, 200)}"
        errors = "\n".join([*self._uncaught, *self._console])
        self._uncaught.clear()
        self._console.clear()
        detail = clean(head(text, _TEXT_KEPT))
        if errors:
            detail += f"\n\nConsole errors:\n{clean(errors)}"
        if problem:
            raise ActionFailed(problem, detail.strip())
        return said, detail.strip()

    async def _why_so_long(self, action: Action) -> str:
        limit = duration(self._settings.limit)
        with suppress(Exception):
            if self._page and action.name == "click_button":
                await asyncio.wait_for(self._page.evaluate("1"), _SETTLE_MS / 1000)
                return f"No button '{action.detail}' could be clicked within {limit}"
        await self.close()  # a page that is stuck would fail every later action too
        return f"HUNG: the page did not answer within {limit}"

    async def _act(self, page: Page, action: Action, url: str, picture: Path) -> tuple[str, str]:
        from playwright.async_api import Error

        response = await page.goto(url) if url else None
        if action.name == "click_button":
            label = action.detail
            button = page.get_by_role("button", name=label)
            link = page.get_by_role("link", name=label)
            await button.or_(link).or_(page.get_by_test_id(label)).first.click()
        with suppress(Error):
            await page.wait_for_load_state("networkidle", timeout=_SETTLE_MS)
        said = f"OK: {page.url} is open, titled '{one_line(await page.title())}'"
        if action.name == "screenshot":
            picture.write_bytes(await page.screenshot())
            return f"OK: saved {picture}", ""
        if action.name == "list_elements":
            return said, await page.locator(":root").aria_snapshot()
        text = await page.evaluate(
            "document.body?.innerText ?? document.documentElement.textContent"
        )
        if response and response.status >= 400:
            raise ActionFailed(f"{url} answered with HTTP {response.status}", text)
        return said, text

    async def _start(self) -> Page:
        from playwright.async_api import Error, async_playwright

        named = self._named_program()
        playwright = await self._open.enter_async_context(async_playwright())
        try:
            browser = await playwright.chromium.launch(
                executable_path=named or self._installed(playwright.chromium.executable_path),
                args=_FLAGS,
                env={**self._tools.env, descendants.MARK: descendants.new_mark("browser")},
                handle_sigint=False,
            )
        except (Error, Unavailable) as error:
            await self.close()
            raise Unavailable(f"No browser started: {one_line(str(error), 300)}") from None
        self._open.push_async_callback(browser.close)
        page = self._page = await browser.new_page()
        page.set_default_timeout(self._settings.limit * 1000)
        page.on("console", self._on_console)
        page.on(
            "pageerror", lambda error: self._uncaught.append(head(error.stack or str(error), 1000))
        )
        return page

    def _on_console(self, message: ConsoleMessage) -> None:
        where = message.location["url"]
        if message.type == "error" and not where.endswith("/favicon.ico"):
            self._console.append(f"{one_line(message.text, 500)} ({one_line(where, 200)})")

    def _named_program(self) -> str | None:
        named = self._settings.browser
        found = self._tools.find(os.path.expanduser(named)) if named else None
        if named and not found:
            raise Unavailable(f"[observe] browser names '{named}', and there is no such program")
        return found

    def _installed(self, playwrights_own: str) -> str:
        if found := next(filter(None, map(self._tools.find, (*_BROWSERS, playwrights_own))), None):
            return found
        raise Unavailable("install Chromium or Chrome, or name one as browser under [observe]")
