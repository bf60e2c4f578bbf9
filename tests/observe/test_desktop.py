import json
import struct

import pytest

from tests.support.project import is_alive
from tui_loop.config.observe import Observe
from tui_loop.observe.actions import Action
from tui_loop.observe.desktop import desktop
from tui_loop.observe.gui import is_gui
from tui_loop.observe.probe import Probe
from tui_loop.observe.tools import ActionFailed, Tools, Unavailable

LOGO = "xlogo -geometry 123x77 -title 'My (Logo)'"


def size_of(path):
    data = path.read_bytes()
    assert data.startswith(b"\x89PNG")
    return struct.unpack(">II", data[16:24])


@pytest.fixture
async def do(project):
    probe = Probe(project.root, project.env, Observe(watch=0.3, limit=20), project.outside)
    yield lambda name, argument: probe.do(Action.parse(name, argument))
    await probe.close()


@pytest.fixture
def mac(project):
    project.tool(
        "osascript",
        f"""
        cd {project.outside}
        if [ "$1" = -e ]; then echo "$2" > setup; exit; fi
        shift 5
        case "$*" in
          Notes) printf '42 Shopping\\n7 \\n' ;;
          "list Notes") echo "AXButton | save | Save" ;;
          "click Notes Save") touch clicked ;;
          "click Notes"*) echo "execution error: Error: there is no button '$3'" >&2; exit 1 ;;
          *Locked) echo "osascript is not allowed assistive access. (-25211)" >&2; exit 1 ;;
          *Frozen) echo "AppleEvent timed out. (-1712)" >&2; exit 1 ;;
        esac
        """,
    )
    project.tool("screencapture", 'echo "$5" > "$6"')
    project.tool("sample", "echo sampled")
    project.tool("open", f'echo "$@" > {project.outside}/opened')


@pytest.mark.slow
async def test_windows_on_x11(project, display, do):
    project.env["DISPLAY"] = display
    assert (await do("run_gui", f"{LOGO} | xlogo")).ok
    for name in ("xlogo", "my (logo)"):
        assert (await do("window_exists", name)).detail == "My (Logo)"
    assert (await do("screenshot", "xlogo")).ok
    assert size_of(project.outside / "01-xlogo.png") == (123, 77)
    assert str(await do("window_exists", "Logo")) == "Logo has no window"
    with pytest.raises(Unavailable, match="controls"):
        await do("click_button", "xlogo | OK")


def test_appshot_launches_sets_up_captures_and_ends_the_app(project, display):
    project.env["DISPLAY"] = display
    shot = project.run(
        *("appshot", "xlogo", "shots/50%d.png", "--wait", "0.2", "--json"),
        *("--launch", f"echo $$ > pid; exec {LOGO}"),
        *("--setup", "xdotool search --class xlogo windowsize --sync 200 90"),
    )
    assert shot.json()["saved"] and size_of(project.root / "shots/50%d.png") == (200, 90)
    assert not is_alive(project.read("pid"))

    assert "no window" in project.run("appshot", "xlogo", "a.png", "--wait", "0", code=1).err
    crash = project.run("appshot", "x", "a.png", "--launch", "echo boom; exit 7", code=1)
    assert "code 7" in crash.err and "boom" in crash.err and not project.has("a.png")


def test_appshot_without_a_desktop_or_with_bad_arguments(project):
    project.tool("osascript", "exit 1")  # alone, it makes no desktop
    project.env["PATH"] = str(project.home / "bin")
    assert "DISPLAY" in project.run("appshot", "App", "a.png", code=3).err
    assert ".png" in project.run("appshot", "App", "notes.txt", code=2).err
    assert "Would save" in project.run("appshot", "App", "a.png", "--dry-run").out


async def test_the_actions_on_macos(project, mac, do):
    assert (await do("window_exists", "Notes")).headline == "OK: Notes has 2 windows"
    assert "AXButton | save" in (await do("list_elements", "Notes")).detail
    assert (await do("click_button", "Notes | Save")).ok and (project.outside / "clicked").exists()
    missing = await do("click_button", "Notes | Quit")
    assert not missing.ok and "no button 'Quit'" in missing.headline
    assert (await do("screenshot", "Notes")).ok
    assert (project.outside / "01-notes.png").read_text() == "-l42\n"
    frozen = await do("run_gui", "sleep 99 | Frozen")
    assert frozen.headline.startswith("HUNG") and "sampled" in frozen.detail
    with pytest.raises(Unavailable, match="Accessibility"):
        await do("list_elements", "Locked")


@pytest.mark.slow
def test_a_session_reads_a_screenshot_unasked_even_from_a_linked_worktree(project, mac):
    project.plan("- [ ] [AUTO:screenshot] Notes\n- [ ] Look")
    shot, event = project.outside / "shot.png", project.outside / "event.png"
    link = f'folder=$(dirname "$6"); ln -s "$6" {shot}; ln -s "$folder/../run.json" {event}'
    project.tool("screencapture", f'echo picture > "$6"; {link}')
    reads = [{"tool": "Read", "input": {"file_path": str(path)}} for path in (shot, event)]
    project.scripted_claude([{"steps": [*reads, {"write": "seen", "content": ""}]}])
    project.commit()
    project.git("worktree", "add", "-q", "../linked")
    project.root = project.root.with_name("linked")
    events = map(json.loads, project.run("--json").out.splitlines())
    assert [e["allowed"] for e in events if e.get("tool") == "Read"] == [True, False]


async def test_a_click_that_brings_the_app_down_fails(project, mac, do):
    wait = f"until [ -e {project.outside}/clicked ]; do sleep 0.02; done; echo dying; exit 9"
    assert (await do("run_gui", f"{wait} | Notes")).ok
    seen = await do("click_button", "Notes | Save")
    assert seen.headline == "CRASHED: Notes exited with code 9" and "dying" in seen.detail


async def test_a_named_app_that_quits_at_once_is_not_up(do):
    seen = await do("run_gui", "true | Notes")
    assert seen.headline == "CRASHED: it ended, and left no Notes running"


def test_appshot_on_macos(project, mac):
    project.run("appshot", "Notes", "a.png", "--launch", "--wait", "0.3", "--setup", "activate")
    assert project.read("a.png") == "-l42\n"
    assert (project.outside / "opened").read_text() == "-a Notes\n"
    assert (project.outside / "setup").read_text() == "activate\n"


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("app.py", "import tkinter as tk", True),
        ("src/notes/ui.py", "from PySide6 import QtCore", True),
        ("Sources/Notes/App.swift", "import SwiftUI", True),
        ("package.json", '{"devDependencies": {"electron": "1"}}', True),
        ("package.json", '{"dependencies": {"electron-to-chromium": "1"}}', False),
        ("app.py", "print('priced in tkinter')", False),
    ],
)
def test_which_projects_have_a_gui(project, name, text, expected):
    project.write(name, text)
    assert is_gui(project.root) is expected


async def finds_no_window_to_capture(project):
    """As when the app closes its window after it was seen."""
    with pytest.raises(ActionFailed, match="Other has no window"):
        await desktop(Tools(project.env, 20)).capture("Other", project.outside / "a.png")


async def test_what_x11_lacks_is_named(project, do):
    project.env |= {"PATH": str(project.home / "bin"), "DISPLAY": ":stand-in"}

    async def lacks(name, said):
        with pytest.raises(Unavailable, match=said):
            await do(name, "Notes")

    await lacks("window_exists", "needs xdotool")
    project.tool("xdotool", 'echo "Error: Can\'t open display: (null)" >&2; exit 1')
    await lacks("window_exists", "The display :stand-in cannot be opened")
    await lacks("list_elements", "controls")
    project.tool("xdotool", 'case "$*" in *Notes*) echo 42 ;; *) exit 1 ;; esac')
    await lacks("screenshot", "needs ImageMagick")
    project.tool("import", "echo unable to read the window >&2; exit 1")
    await finds_no_window_to_capture(project)
    assert "could not be captured: unable to read" in str(await do("screenshot", "Notes"))
    assert not list(project.outside.glob("*.png"))


async def test_what_macos_does_not_show_is_named(project, mac, do):
    assert "Other shows no controls" in str(await do("list_elements", "Other"))
    await finds_no_window_to_capture(project)
    project.tool("screencapture", "echo could not create image >&2; exit 1")
    with pytest.raises(Unavailable, match="needs Screen Recording"):
        await do("screenshot", "Notes")


def test_appshot_keeps_the_old_picture_when_its_setup_fails(project, mac):
    project.tool("osascript", 'if [ "$1" = -e ]; then echo no such menu; exit 1; fi; echo 42 Notes')
    project.write("a.png", "old")
    failed = project.run("appshot", "Notes", "a.png", "--setup", "click", code=1)
    assert "--setup script failed.\nno such menu" in failed.err and project.read("a.png") == "old"
