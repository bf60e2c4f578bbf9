"""Which hosts a session may install from. No request is sent."""

import subprocess

import pytest

from tui_loop.process import indexes


async def hosts_and_requests(project, monkeypatch):
    requested = []

    async def ask(line):
        return subprocess.run(
            ["bash", "-c", line], env=project.env, capture_output=True, text=True
        ).stdout

    async def file_links(index):
        requested.append(index)
        return ["http://127.0.0.2:81/pip.whl"]

    monkeypatch.setattr(indexes, "_file_links", file_links)
    monkeypatch.setattr(indexes, "_QUESTIONS", {})
    return await indexes.index_hosts(ask, project.root, project.env), requested


@pytest.mark.slow
async def test_a_test_project_has_no_index_to_call(project, monkeypatch):
    assert await hosts_and_requests(project, monkeypatch) == ([], [])


@pytest.mark.slow
async def test_a_configured_index_replaces_the_default_and_brings_its_file_host(
    project, monkeypatch
):
    project.write(
        project.home / ".config/pip/pip.conf", "[global]\nindex-url = http://127.0.0.1:9/a"
    )
    hosts, requested = await hosts_and_requests(project, monkeypatch)
    assert hosts == [("127.0.0.1", 9), ("127.0.0.2", 81)] and requested == ["http://127.0.0.1:9/a"]
