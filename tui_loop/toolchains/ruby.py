"""Ruby, with Bundler."""

from __future__ import annotations

import re
from collections.abc import Collection
from pathlib import Path

from tui_loop.toolchains.base import Detected, Project, Toolchain
from tui_loop.toolchains.project_files import read_manifest


class Ruby(Toolchain):
    name = "ruby"
    markers = ("Gemfile",)
    roles = {
        "code": r"[^/]*\.rb",
        "hook": r"(spec|test|rails)_helper\.rb",
        "setting": r"\.rspec|\.rubocop\w*\.yml",
        "manifest": r"Gemfile\.lock",
    }
    commands = {"lint": "rubocop, standardrb", "test": "rspec, rails test", "ship": "gem push"}
    package_folders = (".bundle",)
    line_comment = "#"
    variables = "GEM_HOME GEM_PATH RUBYLIB RBENV_* BUNDLE_PATH BUNDLE_GEMFILE".split()
    home_paths = ".rbenv .rvm .gem {data}/gem .gemrc .bundle/config".split()

    def detect(self, project: Project) -> Detected | None:
        path, names = project.path, project.names
        if "Gemfile" not in names:
            return None
        files = ("Gemfile", *(name for name in names if name.endswith(".gemspec")))
        gems = re.sub(r"#.*", "", "\n".join(read_manifest(path / name) for name in files))
        checks = {}
        if ".rubocop.yml" in names:
            checks["rubocop"] = "bundle exec rubocop" if "rubocop" in gems else "rubocop"
        if "rspec" in gems or ".rspec" in names:
            checks["bundle exec rspec"] = "bundle exec rspec"
        elif "test" in names and (path / "bin/rails").exists():
            checks["rails"] = "bin/rails test"
        elif re.search(r"TestTask|task\W+test\b", read_manifest(path / "Rakefile")):
            checks["rake"] = "bundle exec rake test"
        return Detected(checks)

    def install(self, project: Path, programs: Collection[str], *, local: bool) -> str | None:
        if not (project / "Gemfile").exists():
            return None
        if local:
            return "bundle config set --local path .bundle/gems && bundle install"
        return "bundle install"
