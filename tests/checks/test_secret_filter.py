"""The one filter: what it hides, what it leaves, and that each way out passes it."""

import json

import pytest

from tui_loop import secret_filter
from tui_loop.repo import inert
from tui_loop.secret_filter import found_in, mask
from tui_loop.text import one_line, trim

PASSWORD = "dummy-plum-4471-walrus"
PLAIN = (
    "DEBUG=true\nAUTH_ENABLED=true\nDB_PORT=5432\nDB_HOST=localhost\nPOSTGRES_PASSWORD=postgres\n"
    "S3_BUCKET=shop-uploads-2024\nKEY_FILE=./keys/dev.pem\nAUTH_URL=https://id.example.com/oauth\n"
)


@pytest.fixture
def learn(tmp_path):
    def learn(text):
        (tmp_path / ".env").write_text(text)
        secret_filter.learn([tmp_path / ".env"], {})

    yield learn
    secret_filter.learn([], {})


@pytest.mark.parametrize(
    "text",
    [
        f"DB_PASSWORD={PASSWORD} # the shop's\r\n",
        f'export ACME_LICENCE="{PASSWORD}"\n',
        f"DATABASE_URL=postgres://app:{PASSWORD}@db/shop\n",
        f"ALERTS=https://hooks.example.com/services/{PASSWORD}\n",
        f"CONNECTION=Server=db;Password={PASSWORD};Pooling=true\n",
        json.dumps({"shop": {"user": "app", "apiKey": PASSWORD}}),
        f"production:\n  secret_key_base: {PASSWORD}\n",
        f"machine example.com login me password {PASSWORD}\n",
        f"{PASSWORD}\n",
    ],
)
def test_a_value_of_a_secret_file_is_hidden_and_found(learn, text):
    learn(text)
    assert mask(f"got '{PASSWORD}'") == "got '<redacted>'"
    assert found_in(f"one\ntwo {PASSWORD}".encode()) == {PASSWORD.encode(): 2}


def test_ordinary_values_and_code_stay(learn):
    learn(PLAIN)
    text = (
        "true on localhost:5432, with postgres, shop-uploads-2024 and ./keys/dev.pem, at "
        "https://id.example.com/oauth; token = request.token; db://{user}:{password}@host; "
        "curl x://a:b;reboot;@host"
    )
    assert mask(text) == text
    assert not found_in(PLAIN.encode())
    assert mask("{'POSTGRES_PASSWORD': 'postgres'}") == "{'POSTGRES_PASSWORD': '<redacted>'}"


def test_a_variable_is_hidden_when_it_is_escaped_or_cut(monkeypatch):
    value = 'dummy"plum/4471-walrus-heron'
    monkeypatch.setenv("SHOP_TOKEN", value)
    cut = [one_line(value, 20), trim("x" * 50 + value, 20), f"{value[:12]}...{value[-9:]}"]
    for text in (json.dumps(value), "dummy%22plum%2F4471-walrus-heron", *cut):
        assert "plum" not in mask(text) and "heron" not in mask(text)


@pytest.mark.parametrize(
    "text", ["fixes #3", "Closed:\n  a/b#3", "resolving issue GH-3", "Fix https://h/a/b/issues/3"]
)
def test_no_spelling_closes_an_issue(text):
    assert inert.closings_in(text) and not inert.closings_in(inert.without_closings(text))


def test_no_way_out_of_a_run_has_the_value(project):
    doubts = [f"{PASSWORD} was refused, so I doubt that this fixes #34", "[skip ci]"]
    body = "word " * 14 + "Evidence: proven, " + "and more " * 5
    project.write(project.outside / "report", json.dumps({"doubts": doubts, "body": body}))
    project.write(".gitignore", ".env\n")
    project.write(".env", f"DB_PASSWORD={PASSWORD}\nDEV_TOKEN=known-to-all-123\n")
    project.write(".env.example", "DEV_TOKEN=known-to-all-123\n")
    project.plan("- [ ] Fix #12")
    project.agent(
        """
        cp "$OUT/report" "$TUI_LOOP_REPORT"
        cp .env fixture.txt; cp .env.example defaults.txt
        [ $TUI_LOOP_ATTEMPT = 1 ] && touch broken || rm -f broken
        """,
        checks=["! test -f broken || ! cat .env"],
        judge="never",
    )
    project.commit()
    assert "fixture.txt was left out" in project.run().text
    assert "DB_PASSWORD=<redacted>" in project.prompts[1]
    assert project.files_in() == ["PLAN.md", "defaults.txt"]
    message = project.git("log", "-1", "--format=%B")
    assert message.startswith("Complete: Fix #12\n") and "\n> Evidence: proven" in message
    assert "<redacted> was refused, so I doubt that this fixes (#34)" in message
    assert "- (skip ci)" in message


def test_a_first_commit_takes_no_database_or_dump(project):
    project.write("data/my shop[1]", b"SQLite format 3\0")
    project.write("backup/all.sql", "insert into people values ('A');")
    project.write("old.sql", "--\n-- PostgreSQL database dump\n")
    project.write("migrations/1.sql", "create table people (name text);")
    project.plan("- [ ] one")
    project.agent()
    assert "old.sql (looks like a database or a dump)" in project.run().text
    assert project.files_in("HEAD~") == ["PLAN.md", "migrations/1.sql", "tui-loop.toml"]
    assert project.has("old.sql") and not project.dirty
