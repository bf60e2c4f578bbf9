"""What a sandbox shows and hides of the machine, whatever the project."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from pathlib import Path

from tui_loop.agents.environment import session_environment
from tui_loop.config.model import Config
from tui_loop.files import config_home, state_home
from tui_loop.process.caches import cache_parents, tool_caches
from tui_loop.process.home import base_folders, needed_by_tools
from tui_loop.process.sandbox import Confinement, session_bus, shared_folders
from tui_loop.protocol.address import socket_folder
from tui_loop.toolchains.registry import HOME_PATHS, SHARED_CACHES

# Keys, logins and sockets in the home folder. They stay hidden when a folder above them is shown.
_CREDENTIALS = """
    .ssh .gnupg .aws .azure .kube .oci .docker .netrc .git-credentials .pypirc .pgpass .vault-token
    .terraform.d/credentials.tfrc.json .cargo/credentials .cargo/credentials.toml .gem/credentials
    .password-store .1password .fly .wrangler .mcloop .claude .claude.json .codex .cursor .copilot
    .gemini .colima .lima .orbstack .rd/docker.sock .local/share/opencode .local/share/keyrings
    .local/share/com.vercel.cli .cache/huggingface/token .bash_history .zsh_history .mozilla
    .qwen Library/Keychains Library/Cookies
""".split()
_IN_CONFIG_HOME = """
    gh glab-cli gcloud doctl heroku netlify op rclone git/credentials cursor github-copilot opencode
    containers/auth.json google-chrome chromium
""".split()
_SOCKETS = """
    /run/docker.sock /var/run/docker.sock /run/docker /run/containerd /run/podman /run/dbus
    /run/systemd/private /run/libvirt /run/screen /run/secrets /run/snapd.socket
""".split()
_NAMING_A_LOGIN = """
    SSH_AUTH_SOCK DOCKER_HOST DOCKER_CONFIG KUBECONFIG GNUPGHOME GH_CONFIG_DIR CLAUDE_CONFIG_DIR
    CODEX_HOME AWS_SHARED_CREDENTIALS_FILE GOOGLE_APPLICATION_CREDENTIALS CLOUDSDK_CONFIG
""".split()
_DOCKER = """
    /run/docker.sock /var/run/docker.sock /run/podman/podman.sock {runtime}/docker.sock
    {runtime}/podman/podman.sock {home}/.docker/run/docker.sock {home}/.docker/desktop/docker.sock
    {home}/.colima/default/docker.sock {home}/.orbstack/run/docker.sock {home}/.rd/docker.sock
""".split()
_DESKTOP = """
    /tmp/.X11-unix {runtime}/at-spi {runtime}/pulse {runtime}/pipewire-0 {cache}/at-spi
    {home}/.Xauthority {home}/.fonts {home}/.icons {home}/.themes {data}/fonts {data}/icons
    {config}/fontconfig {config}/gtk-3.0 {config}/gtk-4.0 {home}/Library/Fonts
""".split()


def machine_confinement(config: Config, env: Mapping[str, str]) -> Confinement:
    """Return a confinement that hides the home folder, but for the tools of a command's `env`."""
    home = Path.home()
    confinement = Confinement({})
    if home != home.parent:  # a container may give a user the root folder as home
        confinement = confinement.giving("hide", home).giving("empty", *cache_parents(env))
    # A check's own variables may name anything, and a session's name only the tools.
    tools = session_environment(config) | {"PATH": env.get("PATH", os.defpath)}
    named = (os.environ.get(name, "").removeprefix("unix://") for name in _NAMING_A_LOGIN)
    return (
        confinement.giving("read", *needed_by_tools(HOME_PATHS, tools))
        .giving("write", *tool_caches(SHARED_CACHES, env))
        .giving("hide", *(home / name for name in _CREDENTIALS))
        .giving("hide", *(config_home().parent / name for name in _IN_CONFIG_HOME))
        .giving("hide", *_SOCKETS, *filter(os.path.isabs, named))
        .giving("hide", config_home(), state_home(), socket_folder())
    )


def _existing(patterns: list[str], env: Mapping[str, str]) -> list[str]:
    runtime = env.get("XDG_RUNTIME_DIR") or f"/run/user/{os.getuid()}"
    paths = (pattern.format(runtime=runtime, **base_folders(env)) for pattern in patterns)
    return list(filter(os.path.exists, paths))


def with_desktop(confinement: Confinement, env: Mapping[str, str]) -> Confinement:
    """Return a confinement in which an app has its display, sound and accessibility services."""
    paths = _existing(_DESKTOP, env)
    paths += filter(os.path.exists, [env.get("XAUTHORITY", ""), session_bus(env)])
    if wayland := env.get("WAYLAND_DISPLAY"):
        paths.append(os.path.join(env.get("XDG_RUNTIME_DIR", "/"), wayland))
    if sys.platform == "linux":
        confinement = confinement.giving("write", "/dev/dri")
    return confinement.giving("read", *paths).on_the_desktop()


def docker_paths() -> list[str]:
    """Return the sockets of Docker or Podman, and the settings that lead a client to them."""
    named = os.environ.get("DOCKER_HOST", "").removeprefix("unix://")
    sockets = [*_existing(_DOCKER, os.environ), *filter(os.path.exists, [named])]
    if not sockets:
        return []
    settings = _existing(["{home}/.docker"], os.environ)
    return [*dict.fromkeys(map(os.path.realpath, sockets)), *settings]


def service_sockets() -> list[str]:
    """Return the sockets that servers, such as a local database, keep in a temporary folder."""
    found = (
        path
        for folder in sorted(shared_folders())
        for pattern in (".s.PGSQL.*", "*.sock")
        for path in sorted(Path(folder).glob(pattern))
    )
    return [str(path) for path in found if path.is_socket()]
