"""The files that mark a folder as a project."""

PYTHON_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "pytest.ini")
PROJECT_MARKERS = (
    *PYTHON_MANIFESTS,
    *("package.json", "Package.swift", "Cargo.toml", "go.mod", "Gemfile"),
    *("build.gradle", "build.gradle.kts"),
)
