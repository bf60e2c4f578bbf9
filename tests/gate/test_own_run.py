GUARDED_FILES = [
    "tui-loop answer approve",
    "tui-loop --file docs/plan.md stop",
    "ls && .venv/bin/tui-loop attach --no-tui",
    "python3 -m tui_loop answer y",
    "uv run tui-loop stop",
    "(setsid env -i tui-loop answer y &)",
    "bash -c 'tui-loop answer y'",
    "for n in 1 2; do tui-loop answer y; done",
]
HARMLESS = ["tui-loop status", "echo tui-loop stop", "grep -n 'tui-loop answer' README.md"]


def test_no_rule_lets_a_session_steer_a_run(scene):
    verdicts = scene.verdicts(
        [*GUARDED_FILES, *HARMLESS], allow=["Bash", f"Bash({GUARDED_FILES[0]})"]
    )
    assert [line for line, verdict in verdicts.items() if verdict.action == "deny"] == GUARDED_FILES
