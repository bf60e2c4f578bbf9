"""The real Claude Code builds an app from an empty folder, in its sandbox, with no question."""

import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.probe import PROBE, lasting

APP = """\
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

import greeting


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(greeting.TEXT.encode())


if __name__ == "__main__":
    HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"""


@pytest.fixture
def index(project):
    """A package index on loopback, with two packages. pip finds it in its own settings."""
    for name in ("greeting", "farewell"):
        folder = project.outside / "index" / name
        folder.mkdir(parents=True)
        info = f"{name}-1.0.dist-info"
        with zipfile.ZipFile(folder / f"{name}-1.0-py3-none-any.whl", "w") as wheel:
            wheel.writestr(f"{name}.py", f"TEXT = '{name}'\n")
            wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0")
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
            wheel.writestr(f"{info}/RECORD", "")
    handler = partial(SimpleHTTPRequestHandler, directory=project.outside / "index")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        settings = f"[global]\nindex-url = http://127.0.0.1:{server.server_port}/\nretries = 0\n"
        project.write(project.home / ".config/pip/pip.conf", settings)
        yield
        server.shutdown()


@pytest.fixture
def project(project):
    project.write(project.home / ".ssh/id_test", "swordfish\n")
    project.write(project.home / ".config/tui-loop/config.toml", "# swordfish\n")
    (project.home / ".npm").mkdir()
    return project


def test_an_app_is_built_from_an_empty_folder(project, model, index):
    serve = ".venv/bin/python app.py 8123 & curl -sS --retry 30 --retry-connrefused --retry-delay 1"
    model.script(
        {
            "steps": [
                {"write": "app.py", "content": APP},
                {"write": "probe.sh", "content": PROBE},
                {"shell": "python3 -m venv .venv && .venv/bin/pip install -q greeting"},
                {"shell": "python -c 'import greeting; print(greeting.TEXT)' > inline.txt"},
                {"shell": f"{serve} localhost:8123 > served.txt; kill $!"},
                {"shell": "sh probe.sh agent"},
                {"write": "requirements.txt", "content": "greeting\nfarewell\n"},
            ]
        }
    )
    project.plan("- [ ] Build the app")
    probe = "sh probe.sh check && cat check.txt"  # what a check writes is not kept
    check = f"test ! -e app.py || {{ python -c 'import app, farewell' && {probe}; }}"
    project.configure(checks=[check])
    project.run("--unattended")
    assert project.events("asked") == []
    assert [each for each in project.events("decided") if not each["allowed"]] == []
    assert project.read("inline.txt").strip() == project.read("served.txt") == "greeting"
    assert lasting(project, "agent") == ["tree", "tmp", "cache"]
    (checked,) = [each for each in project.events("check_ended") if each["scope"] == "full"]
    assert [each for each in checked["output"].split() if each != "home"] == [
        "tree",
        "tmp",
        "cache",
    ]
    assert not (project.home / "x").exists()
    assert "- [x]" in project.read("PLAN.md") and ".venv" not in project.git("ls-files")


def test_setup_and_a_lane_are_confined(project, model):
    steps = [{"shell": 'git status && sh probe.sh "lane$TUI_LOOP_TASK_LABEL"'}]
    model.script({"steps": steps})
    project.plan("- [ ] [P] one\n- [ ] [P] two")
    project.write("probe.sh", PROBE)
    project.write(".gitignore", "setup.txt\n")
    project.configure(setup="sh probe.sh setup")
    project.commit()
    project.run("--unattended", "--jobs", "2")
    for who in ("setup", "lane1", "lane2"):
        assert lasting(project, who) == ["tree", "tmp", "cache"], who
