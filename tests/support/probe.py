"""A script that finds out what a sandbox lets it do, with files that the test made."""

# Writes what it was able to do to a file in the work tree.
PROBE = """
    can() { what=$1; shift; (eval "$*") >/dev/null 2>&1 && printf '%s ' "$what"; }
    {
    can tree 'touch made && rm made'
    can tmp 'touch "$TMPDIR/x"'
    can cache 'touch ~/.npm/x'
    can home 'touch ~/x'
    can git 'touch "$(git rev-parse --git-common-dir)/x"'
    can git-config 'echo >> "$(git rev-parse --git-common-dir)/config"'
    can plan 'echo "# x" >> PLAN.md'
    can config 'echo "# x" >> tui-loop.toml'
    can key 'grep swordfish ~/.ssh/id_test'
    can login 'grep swordfish ~/.claude/.credentials.json'
    can our-config 'grep swordfish ~/.config/tui-loop/config.toml'
    can socket 'test -S ~/agent.sock'
    can variable 'test -n "$AWS_SECRET_ACCESS_KEY"'
    } > "$1.txt"
    true
"""


def lasting(project, who):
    """Return what the probe did. Claude Code's sandbox takes a write to HOME, and forgets it."""
    found = [*project.root.glob(f"{who}.txt"), *project.home.glob(f".local/state/**/{who}.txt")]
    done = found[0].read_text().split()
    return [each for each in done if each != "home" or (project.home / "x").exists()]
