"""Go."""

from __future__ import annotations

from tui_loop.toolchains.base import Detected, Project, Toolchain, by_line


class Go(Toolchain):
    name = "go"
    markers = ("go.mod",)
    roles = {
        "code": r"[^/]*\.go",
        "setting": r"\.golangci\.\w+|staticcheck\.conf",
        "manifest": r"go\.sum",
    }
    commands = {
        "format": "gofmt, go fmt, gofumpt, goimports",
        "lint": "go vet, golangci-lint run, staticcheck",
        "test": "go test, gotestsum, richgo test",
        "build": "go build",
        "ship": "goreleaser",
    }

    def detect(self, project: Project) -> Detected | None:
        if "go.mod" not in project.names:
            return None
        return Detected(by_line("go vet ./...", "go test ./..."), "go build ./...", "go run .")
