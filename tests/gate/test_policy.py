import pytest

from tui_loop.config.model import Config, Permissions, Sandbox
from tui_loop.engine.folders.relocation import Relocation
from tui_loop.errors import BadInput
from tui_loop.gate.call import Call
from tui_loop.gate.policy import Policy
from tui_loop.gate.rulebook import Rulebook


@pytest.mark.parametrize(
    ("tool", "path", "allow", "deny", "action"),
    [
        ("Write", "src/new/c.py", [], [], "allow"),
        ("Edit", "CLAUDE.md", [], [], "allow"),
        ("Write", ".github/workflows/ci.yml", [], [], "allow"),
        ("Read", "PLAN.md", [], [], "allow"),
        ("Read", ".env.example", [], [], "allow"),
        *(
            ("Write", path, ["Edit", "Write(**)"], [], "ask")
            for path in (
                *("PLAN.md", "links/plan", "tui-loop.toml", ".git/config", ".GIT/hooks/a", ".env"),
                *("sub/.claude/settings.local.json", ".mcp.json", ".tui-loop/workflows/a.json"),
                *("~/.claude/settings.json", "~/.config/tui-loop/config.toml"),
            )
        ),
        *(
            ("Read", path, ["Read", "Read(//**)"], [], "ask")
            for path in (".env", " .env ", "links/env", "certs/server.key", "~/.ssh/config")
        ),
        ("Read", "~/.config/gh/hosts.yml", ["Read(//**)"], [], "ask"),
        ("Read", "~/.config/glab-cli/config.yml", ["Read(//**)"], [], "ask"),
        ("Write", "links/out/a", [], [], "ask"),
        ("Write", "links/out/a", ["Edit(links/**)"], [], "ask"),
        ("Write", "../project-two/a", [], [], "ask"),
        ("Write", "../outside/a", ["Edit(/**)", "Edit(**)", "Edit(a)", "Read"], [], "ask"),
        ("Write", "../outside/a", ["Edit(/{outside}/**)"], [], "allow"),
        ("Write", "../outside/a", ["Write({outside}/*)"], [], "allow"),
        ("Write", "../outside/a", ["Edit(../outside/**)"], [], "allow"),
        ("Read", "../outside/notes.txt", [], [], "ask"),
        ("Read", "~/notes/a.md", ["Read(~/notes/*.md)"], [], "allow"),
        ("Read", "~/.claude/projects/p/s/tool-results/a.txt", [], [], "allow"),
        ("Read", ".env", ["Read(./.env*)"], [], "allow"),
        ("Edit", "PLAN.md", ["Edit(PLAN.md)"], [], "allow"),
        ("Write", ".claude/commands/a.md", ["Edit(.claude/commands/**)"], [], "allow"),
        ("Read", ".env", ["Read(.env)"], ["Read(.env)"], "deny"),
        ("Read", "links/env", [], ["Read(./.env)"], "deny"),
        ("Write", "src/a.py", [], ["Edit(/src/**)"], "deny"),
        ("Write", "src/a.py", [], ["Read(*.py)"], "deny"),
        ("Read", "src/a.py", [], ["Read(src)"], "deny"),
        ("Read", "src/a.py", [], ["Edit(src/**)", "Read(/a.py)"], "allow"),
        ("Read", "a\0b", [], [], "deny"),
    ],
)
def test_paths(scene, tool, path, allow, deny, action):
    allow = [rule.format(outside=scene.outside) for rule in allow]
    assert scene.tool(tool, {"file_path": path}, allow=allow, deny=deny).action == action


def test_searches_stay_in_the_project_and_out_of_secrets(scene):
    for pattern in ("../outside/*", "*/../../*", f"{scene.outside}/*", "~/*", "/*"):
        assert scene.tool("Glob", {"pattern": pattern}).action == "ask"
    assert scene.tool("Glob", {"pattern": "**/*.py"}).action == "allow"
    assert scene.tool("Grep", {"pattern": "x", "path": ".env"}).action == "ask"
    verdict = scene.tool("Grep", {"pattern": "x", "glob": "*"}, deny=["Read(sub/**)"])
    assert verdict.input == {"pattern": "x", "glob": "* !.env !.git !server.key !sub"}


def test_a_worktree_is_the_project_and_the_main_checkout_is_outside(scene):
    lane = scene.home / ".claude/worktrees/lane"
    scene.write(lane / ".git", "gitdir: elsewhere")
    policy = Policy(Config(), lane, lane, None, ())
    paths = (lane / "a.py", lane / ".git", scene.root / "src/a.py")
    verdicts = [policy.judge(Call("Write", {"file_path": str(path)}, lane)) for path in paths]
    assert [verdict.action for verdict in verdicts] == ["allow", "ask", "ask"]


def test_a_read_only_session_only_reads_whatever_the_rules_say(scene):
    options = {"allow": ["Bash", "Edit", "Write", "Agent", "mcp__db"], "read_only": True}
    given = {"file_path": "src/a.py", "command": "ls"}
    for tool in ("Bash", "Write", "Edit", "Agent", "mcp__db__drop"):
        assert scene.tool(tool, given, **options).action == "deny"
    assert scene.tool("Read", given, **options).action == "allow"


@pytest.mark.parametrize(
    ("url", "action"),
    [
        ("https://example.org/a", "allow"),
        ("https://DOCS.example.org./a", "allow"),
        ("https://notexample.org", "ask"),
        ("https://example.org@other.test/", "ask"),
        ("https://other.test\\@example.org/", "ask"),
        ("https://private.example.org", "deny"),
    ],
)
def test_domains(scene, url, action):
    allow, deny = ["WebFetch(domain:example.org)"], ["WebFetch(domain:private.example.org)"]
    assert scene.tool("WebFetch", {"url": url}, allow=allow, deny=deny).action == action


def test_other_tools(scene):
    def action(tool, given=None, **options):
        return scene.tool(tool, given or {}, **options).action

    assert action("mcp__db__query") == action("mcp__db__query", allow=["mcp__*", "*"]) == "deny"
    assert action("mcp__db__drop", allow=["mcp__db__query"]) == "deny"
    assert action("mcp__db__drop", allow=["mcp__db"], deny=["mcp__db__drop"]) == "deny"
    for rule in ("mcp__db", "mcp__db__*", "mcp__db__query"):
        assert action("mcp__db__query", allow=[rule]) == "allow"
    assert (action("WebSearch"), action("WebSearch", web=True)) == ("ask", "allow")
    assert action("Skill", {"skill": "a"}, deny=["Skill(a)"]) == "deny"
    assert action("Skill", {"skill": "b"}, deny=["Skill(a)"]) == "allow"
    assert (action("Agent"), action("Agent", deny=["Task"])) == ("allow", "deny")
    assert action("Agent", {"isolation": "worktree"}) == "deny"


def test_a_command_cannot_leave_the_sandbox(scene):
    call = Call("Bash", {"command": "ls", "dangerouslyDisableSandbox": True}, scene.root)
    for enabled, action in ((True, "deny"), (False, "ask")):
        policy = Policy(Config(sandbox=Sandbox(enabled=enabled)), scene.root, scene.root, None, ())
        assert policy.judge(call).action == action


def test_the_users_claude_settings_apply_and_a_projects_only_forbid(scene, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(scene.home / "work"))
    for path, permissions in {
        scene.home / ".claude/settings.json": {"allow": ["Bash(unused:*)"]},
        scene.home / "work/settings.json": {"allow": ["Bash(tool *)"], "ask": ["Bash(tool b)"]},
        scene.root / ".claude/settings.json": {"allow": ["Bash"], "deny": ["Bash(tool c)"]},
    }.items():
        scene.write(path, {"permissions": permissions})
    actions = [scene.shell(line).action for line in ("tool a", "tool b", "tool c", "unused")]
    assert actions == ["allow", "ask", "deny", "ask"]


def test_broken_claude_settings_are_reported(scene):
    scene.write(scene.home / ".claude/settings.json", "{")
    scene.write(scene.root / ".claude/settings.json", {"permissions": {"deny": ["Bash(a", 1]}})
    warnings = Rulebook.load(Config(), scene.root).warnings
    assert len(warnings) == 3 and "cannot be read" in warnings[0] and "Bash(a" in warnings[1]


@pytest.mark.parametrize("rule", ["Bash(rm", "rm -rf", "bash(rm:*)", "Bash()", "WebFetch(a.org)"])
def test_a_mistyped_rule_of_ours_is_refused(scene, rule):
    with pytest.raises(BadInput, match=r"\[permissions\] deny: .* Write it like"):
        scene.policy(deny=[rule])


def test_an_agent_that_takes_no_changed_call_is_told_how_to_search(scene):
    judge = scene.policy(changes_calls=False).judge
    denial = judge(Call("Bash", {"command": "grep -r x ."}, scene.root))
    offered = denial.why.split("`")[1]
    assert denial.action == "deny" and "--exclude=.env" in offered
    passed = judge(Call("Bash", {"command": offered}, scene.root))
    assert (passed.action, passed.input) == ("allow", None)
    globs = {"": "deny", "*": "deny", "*.{py,key}": "deny", "*.py": "allow", "**/*.md": "allow"}
    for glob, action in globs.items():
        assert judge(Call("Grep", {"pattern": "x", "glob": glob}, scene.root)).action == action


@pytest.mark.parametrize(
    ("tool", "path", "allow", "deny", "action"),
    [
        ("Read", "{checkout}/src/a.py", [], [], "ask"),
        ("Read", "{checkout}/src/a.py", ["Read(src/**)"], [], "ask"),
        ("Read", "{checkout}/src/a.py", ["Read(/{checkout}/src/**)"], [], "allow"),
        ("Write", "{checkout}/src/a.py", ["Edit", "Edit(/{checkout}/**)"], [], "ask"),
        ("Read", "{checkout}/src/a.py", ["Read"], ["Read(src/**)"], "deny"),
        ("Read", "{copy}/src/a.py", [], ["Read(/{checkout}/src/**)"], "deny"),
        ("Write", "{copy}/PLAN.md", ["Edit(/{checkout}/PLAN.md)"], [], "allow"),
        ("Read", "{outside}/notes.txt", ["Read(../outside/**)"], [], "allow"),
        ("Read", "{copy}/sub/c.txt", [], [], "allow"),
        ("Write", "{copy}/sub/c.txt", [], [], "ask"),
    ],
)
def test_rules_for_the_checkout_hold_in_its_copy(scene, tool, path, allow, deny, action):
    copy = scene.home / "work-1/project"
    scene.write(copy / "src/a.py", "")
    (copy / "sub").symlink_to(scene.root / "sub")  # as for a folder that is too large to copy

    def filled(text):
        return text.format(checkout=scene.root, copy=copy, outside=scene.outside)

    permissions = Permissions(allow=[*map(filled, allow)], deny=[*map(filled, deny)])
    config = Config(permissions=permissions)
    policy = Policy(config, copy, copy, copy / "PLAN.md", (), checkout=scene.root)
    assert policy.judge(Call(tool, {"file_path": filled(path)}, copy)).action == action


def test_a_command_that_is_denied_in_the_checkout_is_denied_in_its_copy(scene):
    copy = scene.home / "work-1/project"
    config = Config(permissions=Permissions(allow=["Bash"], deny=[f"Bash({scene.root}/ship.sh:*)"]))
    relocate = Relocation({str(scene.root): str(copy)}).in_text
    rules = Rulebook.load(config, scene.root).for_a_copy(relocate)
    policy = Policy(config, copy, copy, None, (), rules=rules, checkout=scene.root)
    assert policy.judge(Call("Bash", {"command": f"{copy}/ship.sh now"}, copy)).action == "deny"
