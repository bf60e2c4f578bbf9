"""What belongs to no one language: shell scripts, the usual names of tests, and general tools."""

from __future__ import annotations

from tui_loop.process.caches import SharedCache
from tui_loop.toolchains.base import Toolchain


class Common(Toolchain):
    """It has no name, because no toolchain's setup brings its programs.

    It also has the variables and folders of the languages that have no file of their own.
    """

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
    line_comment = "#"
    variables = """
        MISE_* ASDF_* PROTO_HOME HOMEBREW_PREFIX HOMEBREW_CELLAR NIX_* IN_NIX_SHELL LOCALE_ARCHIVE
        DEVENV_ROOT DEVENV_PROFILE XDG_DATA_DIRS XDG_CONFIG_DIRS LD_LIBRARY_PATH DYLD_LIBRARY_PATH
        DYLD_FALLBACK_LIBRARY_PATH DYLD_FRAMEWORK_PATH LIBRARY_PATH CPATH C_INCLUDE_PATH
        CPLUS_INCLUDE_PATH PKG_CONFIG PKG_CONFIG_* CMAKE_* ACLOCAL_PATH CC CXX AR LD CFLAGS CXXFLAGS
        CPPFLAGS LDFLAGS MAKEFLAGS CCACHE_DIR OPENSSL_DIR LIBCLANG_PATH FLUTTER_ROOT PUB_CACHE
        CUDA_HOME CUDA_PATH VCPKG_ROOT CONAN_HOME EMSDK IDF_PATH PERL5LIB MIX_HOME HEX_HOME
        COMPOSER_HOME OPAMROOT STACK_ROOT GHCUP_INSTALL_BASE_PREFIX R_LIBS R_LIBS_USER
        JULIA_DEPOT_PATH
    """.split()
    home_paths = """
        .local/bin .local/lib .asdf .proto .ghcup .opam .nix-profile .linuxbrew {data}/mise
        {state}/mise {config}/mise .tool-versions .gitconfig .gitignore .gitignore_global
        {config}/git .testcontainers.properties
    """.split()
    shared_caches = (
        SharedCache("ccache", "CCACHE_DIR", "{cache}/ccache"),
        SharedCache("mise", "MISE_CACHE_DIR", "{cache}/mise"),
    )
