"""What belongs to no one language: shell scripts, the usual names of tests, and general tools."""

from __future__ import annotations

from tui_loop.toolchains.base import Toolchain


class Common(Toolchain):
    """It has no name, because no toolchain's setup brings its programs."""

    roles = {
        "code": r"[^/]*\.(sh|bats)",
        "test": r"test[_-][^/]*\.\w+|[^/]*[_-](test|spec)\.\w+|tests?\.\w+"
        r"|[^/]*\.(test|spec)\.[\w.]+|(tests?|__tests__|spec)/.*\.(sh|bats)",
        "helper": r"([Tt]ests?|spec|testdata|e2e)/.*|[^/]*\.snap",
        "hook": r"\.env\.test[\w.]*",
        "setting": r"phpunit\.xml(\.dist)?",
    }
    commands = {
        "lint": "shellcheck, actionlint, hadolint, yamllint",
        "ship": "git push, gh release, docker push, kubectl, helm install, helm upgrade, "
        "terraform apply, terraform destroy, pulumi up, ansible-playbook, scp, ssh, aws, gcloud, "
        "az, fly deploy, flyctl deploy, heroku",
    }
    never_copied = (".pid", "-shm")
