"""Where the block goes, and the `wrap` command."""

import ast

import pytest
import tree_sitter
import tree_sitter_swift

from tui_loop.crash import entry, markers, swift, wrap
from tui_loop.errors import BadInput

MCLOOPS = "# mcloop:wrap:begin\nclass _McloopState:\n    pass\n# mcloop:wrap:end\n"


@pytest.mark.parametrize(
    "source",
    [
        b"",
        b"print(1)",
        b"# About f.\n@staticmethod\ndef f():\n    pass\n",
        b"#!/usr/bin/env python\n# coding: latin-1\nprint('\xe9')\n",
        b'\xef\xbb\xbf"""Doc."""\r\nprint(1)\r\n',
        b"# MIT\n\n('Doc' 'string')\n# why\nfrom __future__ import (\n  annotations,\n)\nx = 1\n",
        b'"""Doc."""; from __future__ import annotations\nx = 1\n',
        b'"not a docstring".split()\n',
        b'A = """\n# tui-loop:wrap:begin\n"""\nmine = 1\nB = """\n# tui-loop:wrap:end\n"""\n',
        b"'''It's \\''' here:\n# mcloop:wrap:begin\n'''\nx = '\"\"\"'  # '''\n",
    ],
)
def test_python_keeps_its_opening_and_comes_back_byte_for_byte(source):
    wrapped = wrap.wrapped(source, "main.py")
    compile(wrapped, "main.py", "exec")
    assert ast.get_docstring(ast.parse(wrapped)) == ast.get_docstring(ast.parse(source))
    assert wrapped.startswith(b"#!") == source.startswith(b"#!")
    assert (b"\r\n" in source) == (wrapped.count(b"\n") == wrapped.count(b"\r\n"))
    assert wrap.wrapped(wrapped, "main.py") == wrapped
    assert wrap.unwrapped(wrapped, "main.py") == source


SWIFT = {
    "init": "import SwiftUI\n\n@main\nstruct A: App {\n    init() {\n        load()\n    }\n}\n",
    "none": "@main\nstruct A: App {\n    struct B { init() {} }\n    // init() {\n}\n",
    "static": '@main enum A {\n  static func main() async throws { print("{") }\n}\n',
    "delegate": "import Cocoa\n@main\nfinal class A: NSObject, NSApplicationDelegate {\n}\n",
    "command": "@main\nstruct A: ParsableCommand {\n    mutating func run() throws {\n    }\n}\n",
    "subclass": "@main\nclass A: FlutterAppDelegate {\n}\n",
    "quoting": '@main struct A {\nlet a = """\n// tui-loop:wrap:begin\n_mcloopSetup()\n'
    '// tui-loop:wrap:end\n"""\n}\n',
    "main": 'import Foundation\nprint("@main struct A {")\n',
}


@pytest.mark.parametrize("name", SWIFT)
def test_swift_parses_and_installs_its_handlers(name):
    source, path = SWIFT[name].encode(), f"Sources/A/{name}.swift"
    wrapped = wrap.wrapped(source, path)
    parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_swift.language()))
    assert not parser.parse(wrapped).root_node.has_error
    assert parser.parse(
        wrapped.replace(b"func install() {", b"func install( {")
    ).root_node.has_error
    own = markers.without_blocks(wrapped.decode(), path)
    assert own.count(swift.CALL) == 1 and ("B { init() {} }" in own) == (name == "none")
    assert wrap.wrapped(wrapped, path) == wrapped and wrap.unwrapped(wrapped, path) == source
    block = markers.block_in(wrapped.decode(), path)
    assert wrap.restored(source + b"\n" + block.encode(), path, block) == wrapped


@pytest.mark.parametrize(
    "strip",
    [
        lambda line, inside: not inside,
        lambda line, inside: "wrap:end" not in line,
        lambda line, inside: not markers.kind_of(line),
        lambda line, inside: not line.lstrip().startswith("#"),
        lambda line, inside: not inside or markers.kind_of(line),
    ],
)
def test_a_stripped_block_is_put_back_once(strip):
    wrapped = wrap.wrapped(b"print(1)\n", "main.py").decode()
    lines = markers.lines_of(wrapped)
    end = markers.span(lines, "main.py").stop
    left = [line for n, line in enumerate(lines) if strip(line, n < end)]
    block = markers.block_in(wrapped, "main.py")
    restored = wrap.restored("".join(left).encode(), "main.py", block)
    assert restored.decode().split() == wrapped.split()


@pytest.mark.parametrize(
    ("declared", "overrides"),
    [
        ("class A: BaseDelegate, NSApplicationDelegate", True),
        ("final class A<T: App>: UIKit.UIResponder", True),
        ("class A: Table", True),
        ("class A: Starts", False),
        ("final class A: App", False),
        ("class A", False),
        ("struct A: Game", False),
    ],
)
def test_a_swift_subclass_overrides_init(declared, overrides):
    source = f"protocol Starts {{}}\nclass Table {{}}\n@main\n{declared} {{\n}}\n"
    called = swift.with_call(source, "A.swift")
    assert ("override init()" in called) == ("super.init()" in called) == overrides


@pytest.mark.slow
def test_markers_in_a_string_do_not_make_a_file_wrapped(project):
    quoted = f'HELP = """\n{MCLOOPS}"""\n'
    project.write("about.py", quoted)
    project.write("main.py", "print(1)\n")
    assert project.run("wrap", "--json").json()["files"] == ["main.py"]
    assert project.read("about.py") == quoted


def test_a_swift_package_gets_a_file_for_the_handler_in_place_of_a_whole_block(project):
    path = "Sources/A/main.swift"
    project.write(path, wrap.wrapped(SWIFT["main"].encode(), path))
    project.write("Package.swift", "")
    files = wrap.wrapped_files(project.root, path)
    assert list(files) == [path, "Sources/A/TuiLoopCrashes.swift"] and files[path].count(b"\n") < 10
    parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_swift.language()))
    assert not any(parser.parse(data).root_node.has_error for data in files.values())


def test_only_a_synchronized_folder_of_xcode_gets_a_file_for_the_handler(project):
    groups = """
        A1 = {isa = PBXFileSystemSynchronizedRootGroup; explicitFileTypes = {}; path = "My App"; };
        B2 = {isa = PBXGroup; path = Listed; };
    """
    project.write("App.xcodeproj/project.pbxproj", groups)
    for path, count in (("My App/Start/main.swift", 2), ("Listed/main.swift", 1)):
        project.write(path, SWIFT["main"])
        assert len(wrap.wrapped_files(project.root, path)) == count


@pytest.mark.parametrize(
    ("path", "target", "has_own_file"),
    [
        ("App/main.swift", 'path: "App"', True),
        ("main.swift", 'path: "."', True),
        ("src/A/main.swift", "", True),
        ("Sources/A/main.swift", 'sources: ["main.swift"]', False),
        ("Scripts/main.swift", 'path: "App"', False),
    ],
)
def test_a_handler_has_its_own_file_wherever_the_package_finds_one(
    project, path, target, has_own_file
):
    project.write("Package.swift", f'.executableTarget(name: "A", {target})')
    project.write(path, SWIFT["main"])

    said = project.run("wrap", path).out

    assert project.has(wrap.handler_beside(path)) == has_own_file
    assert ("the build would not find a new file" in said) != has_own_file


def test_half_a_marker_is_refused():
    with pytest.raises(BadInput, match="without its other half"):
        wrap.wrapped(b"# mcloop:wrap:begin\nprint('mine')\n", "main.py")


GUARDED = "if __name__ == '__main__':\n    pass\n"
SCRIPT = "[project.scripts]\napp = 'app.cli:main'"


@pytest.mark.parametrize(
    ("files", "run", "expected"),
    [
        ({"main.py": "1", "app/__main__.py": "1"}, None, ["app/__main__.py"]),
        ({"main.py": "1", "app/main.py": "1", "app/__main__.py": ""}, None, ["main.py"]),
        ({"main.py": "1", "web.py": "1"}, "uv run ./web.py --port 1", ["web.py"]),
        ({"main.py": "1", "src/a/__main__.py": "1"}, "python -m a", ["src/a/__main__.py"]),
        ({"pyproject.toml": SCRIPT, "src/app/cli.py": "1"}, None, ["src/app/cli.py"]),
        ({"a.py": GUARDED, "b.py": GUARDED, "c.py": "1"}, None, ["a.py", "b.py"]),
        ({"app.py": "app = Flask(__name__)", "seed.py": GUARDED}, None, ["app.py"]),
        (
            {"shop/web.py": "api = fastapi.FastAPI()", "a.py": "# a = Flask()"},
            None,
            ["shop/web.py"],
        ),
        ({".venv/main.py": "1", "tests/main.py": "1", "scripts/x.py": GUARDED}, None, []),
        ({"Sources/A/A.swift": SWIFT["init"], "x.py": GUARDED}, None, ["Sources/A/A.swift"]),
    ],
)
def test_the_entry_point(project, files, run, expected):
    for name, text in files.items():
        project.write(name, text)
    assert entry.candidates(project.root, entry.sources(project.root), run) == expected


def test_the_command_wraps_once_replaces_mcloops_block_and_removes(project):
    project.write("main.py", f"{MCLOOPS}\nprint('hi')\n")
    assert "Would wrap main.py" in project.run("wrap", "--dry-run").out
    assert MCLOOPS in project.read("main.py")
    assert "Wrapped main.py" in project.run("wrap").out
    assert "mcloop:wrap" not in project.read("main.py")
    assert project.run("wrap", "--json").json()["changed"] == []

    user = project.write("views.py", "from main import _McloopState\n")
    assert "views.py: from main" in project.run("wrap", "--remove", code=2).err
    user.unlink()
    project.run("wrap", "--remove")
    assert project.read("main.py") == "print('hi')\n" and not project.has(".git")


def test_the_command_says_what_it_cannot_wrap(project):
    project.write("main.go", "package main")
    assert "tui-loop wrap FILE" in project.run("wrap", code=2).err
    assert "neither Python nor Swift" in project.run("wrap", "main.go", code=2).err
