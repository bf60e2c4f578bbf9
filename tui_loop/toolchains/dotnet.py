""".NET: C# and F#."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Collection, Iterable
from pathlib import Path

from tui_loop.process.caches import SharedCache
from tui_loop.toolchains.base import Detected, Project, Toolchain
from tui_loop.toolchains.runner import Launch, TestRunner


class DotnetTest(TestRunner):
    """`dotnet test`, whose results are read from the TRX files that it is asked to write."""

    name = "dotnet"
    program = r"\bdotnet\s+test\b"

    def prepare(self, launch: Launch) -> None:
        if re.search(self.program, launch.text):  # MSBuild reads these as properties
            launch.env.setdefault("VSTestLogger", "trx")
            launch.env.setdefault("VSTestResultsDirectory", str(launch.folder))


class Dotnet(Toolchain):
    name = "dotnet"
    runners = (DotnetTest(),)
    roles = {
        "code": r"[^/]*\.cs",
        "test": r"[^/]*Tests?\.cs",
        "setting": r"[^/]*\.runsettings",
        "manifest": r"[^/]+\.(sln|slnx|csproj|fsproj)",
    }
    commands = {
        "format": "dotnet format",
        "test": "dotnet test",
        "build": "dotnet build",
        "ship": "dotnet publish, dotnet nuget push",
    }
    variables = "DOTNET_ROOT DOTNET_ROOT_* DOTNET_CLI_* NUGET_PACKAGES".split()
    home_paths = ".dotnet .nuget/NuGet".split()
    shared_caches = (
        SharedCache("dotnet", "NUGET_PACKAGES", "{home}/.nuget/packages"),
        SharedCache("dotnet", "", "{data}/NuGet"),
    )

    def detect(self, project: Project) -> Detected | None:
        if not (target := _target(project.names)):
            return None
        several = _target(project.names - {target})  # dotnet then wants to be told which
        which = f" {shlex.quote(target)}" if several else ""
        checks = {"dotnet build": f"dotnet build{which}", "dotnet test": f"dotnet test{which}"}
        return Detected(checks, f"dotnet build{which} -c Release")

    def install(self, project: Path, programs: Collection[str], *, local: bool) -> str | None:
        target = _target(os.listdir(project))
        return f"dotnet restore {shlex.quote(target)}" if target else None


def _target(names: Iterable[str]) -> str | None:
    """Return the solution among these files, or else the .NET project."""
    endings = (".sln", ".slnx", ".csproj", ".fsproj")
    return next((name for end in endings for name in sorted(names) if name.endswith(end)), None)
