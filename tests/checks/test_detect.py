import pytest

from tui_loop.checks.detect import detect, missing_program
from tui_loop.config.model import Config, DetectRule

CARGO = ["cargo clippy -- -D warnings", "cargo test"]
NODE = '{"scripts": {"test": "vitest", "build": "vite build", "start": "vite"}}'
SWIFT = 'Package(name: "App", targets: [.executableTarget(name: "Tool"), .executableTarget(name: "App")])'  # noqa: E501


@pytest.mark.parametrize(
    ("files", "checks", "build", "run"),
    [
        ({}, [], None, None),
        ({"pyproject.toml": "ruff pytest"}, ["ruff check .", "pytest"], None, None),
        ({"pyproject.toml": "pytest", ".venv/bin/pytest": ""}, [".venv/bin/pytest"], None, None),
        ({"pyproject.toml": "pytest", "uv.lock": ""}, ["uv run pytest"], None, None),
        ({"pyproject.toml": "pytest", "poetry.lock": ""}, ["poetry run pytest"], None, None),
        ({"package.json": NODE}, ["npm test"], "npm run build", "npm start"),
        ({"package.json": NODE, "pnpm-lock.yaml": ""}, ["pnpm test"], "pnpm run build", "pnpm start"),  # noqa: E501
        ({"package.json": '{"scripts": {"test": "echo no test specified"}}'}, [], None, None),
        ({"Cargo.toml": "", "src/lib.rs": ""}, CARGO, "cargo build --release", None),
        ({"Cargo.toml": "", "src/main.rs": ""}, CARGO, "cargo build --release", "cargo run"),
        ({"Cargo.toml": "[[bin]]\npath = 'a.rs'"}, CARGO, "cargo build --release", "cargo run"),
        ({"go.mod": ""}, ["go vet ./...", "go test ./..."], "go build ./...", "go run ."),
        ({"Package.swift": SWIFT}, ["swift build --disable-sandbox"], "swift build -c release --disable-sandbox", "swift run App"),  # noqa: E501
        ({"build.gradle.kts": "", "gradlew": ""}, ["./gradlew check"], "./gradlew build", None),
        ({"Gemfile": "gem 'rspec'", ".rubocop.yml": ""}, ["rubocop", "bundle exec rspec"], None, None),  # noqa: E501
        ({"Gemfile": "gem 'jekyll'  # no rspec"}, [], None, None),
        ({"Gemfile": "", "Rakefile": "Rake::TestTask.new"}, ["bundle exec rake test"], None, None),
        ({"pom.xml": "", "mvnw": ""}, ["./mvnw -B verify"], "./mvnw -B package -DskipTests", None),
        ({"A.sln": ""}, ["dotnet build", "dotnet test"], "dotnet build -c Release", None),
        ({"A.sln": "", "B.csproj": ""}, ["dotnet build A.sln", "dotnet test A.sln"], "dotnet build A.sln -c Release", None),  # noqa: E501
        ({"package.json": '{"scripts": {"test": "jest --watchAll -i"}}'}, ["jest -i"], None, None),
        ({"package.json": '{"scripts": {"test": "vitest -w", "test:ci": "vitest"}}'}, ["npm run test:ci"], None, None),  # noqa: E501
        ({"package.json": '{"scripts": {"test": "nodemon -x mocha"}}'}, [], None, None),
        ({"package.json": "{}", "pnpm-workspace.yaml": "packages: [a/*]", "a/b/package.json": NODE}, ["pnpm -r test"], None, None),  # noqa: E501
        ({"go.mod": "", "Makefile": "test:\n\tgo test -race ./..."}, ["go vet ./...", "make test"], "go build ./...", "go run ."),  # noqa: E501
        ({"Makefile": "all:\n\tcc\ncheck: all\n\t./t"}, ["make check"], "make", None),
        ({"Makefile": "deploy:\n\tscp"}, [], None, None),
    ],
)  # fmt: skip
def test_each_ecosystem(project, files, checks, build, run):
    for name, text in files.items():
        project.write(name, text)
    found = detect(project.root, Config())
    assert (list(found.checks.values()), found.build, found.run) == (checks, build, run)


def test_rules_add_and_configured_checks_replace(project):
    project.write("go.mod", "")
    rules = [DetectRule("go.mod", ["go vet ./...", "staticcheck"]), DetectRule("absent", ["no"])]
    found = detect(project.root, Config(detect=rules)).checks
    assert list(found.values()) == ["go vet ./...", "go test ./...", "staticcheck"]
    assert list(detect(project.root, Config(checks=["mine"], detect=rules)).checks) == ["mine"]


@pytest.mark.parametrize(
    ("line", "missing"),
    [
        ("A=1 nope -q", "nope"),
        ("./gone.sh", "./gone.sh"),
        ("cd x && nope", None),
        ("sh -c x", None),
    ],
)
def test_a_missing_program(tmp_path, line, missing):
    assert missing_program(line, tmp_path, "/usr/bin:/bin") == missing
