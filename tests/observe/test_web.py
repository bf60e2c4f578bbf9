import shutil
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tui_loop.config.observe import Observe
from tui_loop.observe.actions import Action
from tui_loop.observe.probe import Probe
from tui_loop.observe.tools import Unavailable

pytest.importorskip("playwright", reason="the 'web' extra is not installed")

COUNTER = """<title>Counter</title><p id=n>0</p>
<button onclick="n.innerText++; console.error('counted')">Add</button>
<button onclick="missing()">Break</button>"""


@pytest.fixture
def chromium(project):
    """The real one, less the pop-ups of its address bar, which cost a third of its start."""
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    unused = "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,InitialWebUI"
    flag = "--disable-features="
    script = f'#!/bin/bash\nexec {program} "${{@/#{flag}/{flag}{unused},}}"'
    project.write(project.home / "bin/chromium", script, executable=True)


@pytest.fixture
def site(project):
    project.write("index.html", COUNTER)
    handler = partial(SimpleHTTPRequestHandler, directory=project.root)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.slow
def test_one_page_is_kept_across_actions_and_tasks(project, site, chromium):
    project.plan(f"""
        - [ ] [AUTO:navigate] {site}/
        - [ ] [AUTO:click_button] page | Add
        - [ ] Work
        - [ ] [AUTO:page_text]
        - [ ] [AUTO:list_elements] page
        - [ ] [AUTO:screenshot] page
        - [ ] [AUTO:click_button] page | Break
    """)
    project.agent()
    project.commit()

    result = project.run(code=1)

    seen = [e["output"] for e in project.events("check_ended") if e["scope"] == "observe"]
    assert "titled 'Counter'\n0\n" in seen[0] and "Console" not in seen[0]
    assert "Console errors:\ncounted" in seen[1] and "counted" in project.prompts[0]
    assert "'Counter'\n1\n" in seen[2] and "counted" not in seen[2]
    assert 'button "Add"' in seen[3]
    assert next(project.root.glob(".git/**/01-page.png")).read_bytes().startswith(b"\x89PNG")
    assert "saved screenshots/01-page.png" in project.git("log")
    assert "missing is not defined" in result.out and not result.err.strip()
    assert "[!] [AUTO:click_button] page | Break" in project.read("PLAN.md")


@pytest.mark.slow
async def test_pages_that_fail(project, site, chromium):
    probe = Probe(project.root, project.env, Observe(limit=60), project.outside)
    try:
        assert "No page is open" in (await probe.do(Action("page_text", ""))).headline
        gone = await probe.do(Action("navigate", f"{site}/gone"))
        assert not gone.ok and "HTTP 404" in gone.headline
        absent = await probe.do(Action("navigate", (project.root / "absent.html").as_uri()))
        assert not absent.ok and "ERR_FILE_NOT_FOUND" in absent.headline
        assert (await probe.do(Action("navigate", site))).ok
        probe._browser._page.set_default_timeout(300)  # a short limit would fail a slow start too
        assert "No button" in (await probe.do(Action("click_button", "page", "Nil"))).headline
    finally:
        await probe.close()


async def test_a_missing_browser_is_a_lack_and_not_a_failure(project, site):
    probe = Probe(project.root, project.env, Observe(browser="no-such"), project.outside)
    with pytest.raises(Unavailable, match="no-such"):
        await probe.do(Action("navigate", site))


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="macOS's browsers are found without PATH")
async def test_no_browser_is_the_machines_fault(project, site, monkeypatch):
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(project.outside))
    probe = Probe(project.root, {"PATH": str(project.home / "bin")}, Observe(), project.outside)
    with pytest.raises(Unavailable, match="No browser started: install Chromium"):
        await probe.do(Action.parse("navigate", site))
    await probe.close()
