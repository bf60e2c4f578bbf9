"""Maven's and Gradle's build files, which hold both the dependencies and the checks' settings."""

from __future__ import annotations

import re
from collections.abc import Iterator

from tui_loop.checks.edit import Edit
from tui_loop.checks.previous_tests.blocks import Source

_BUILD_FILE = re.compile(r"(^|/)(pom\.xml|(?!settings\.)[^/]+\.gradle(\.kts)?)$")
_POM_SECTIONS = ("profiles", "build", "reporting")
# These parts of a pom decide a verdict: whole sections, and the properties of its tools.
_POM_SETTINGS = re.compile(
    r"(?s)<!--.*?-->|<(profiles|build|reporting|test|groups|excludedGroups|argLine|skip\w*"
    r"|(?![\w.-]*[vV]ersion>)(?:[\w.-]+\.(?:skip|failOn)|maven\.test|surefire|failsafe|jacoco"
    r"|checkstyle|pmd|spotbugs|testFailureIgnore)[\w.-]*)>.*?</\1>"
)
# These statements of a Gradle script say what is built. All others decide a verdict.
_GRADLE_DEPENDENCIES = re.compile(r"\s*(dependencies|repositories|[\w. ]*([vV]ersion|group)\s*=)")
_SKIPS = re.compile(
    r"<(?:[\w.]*[sS]kip\w*|[\w.]*(?:testFailureIgnore|failure\.ignore))>\s*(?i:true)"
    r"|<[\w.]*(?:failOn|haltOn)\w+>\s*(?i:false)|[iI]gnoreFailures\W+true|[tT]est\W+enabled\W+false"
)
_MINIMUM = re.compile(r"\bminimum\W{1,4}(\d+(?:\.\d+)?)")


def is_build_file(path: str) -> bool:
    return _BUILD_FILE.search(path) is not None


def with_old_settings(edit: Edit) -> str | None:
    """Return the new build file with its old settings, or None if those have not changed."""
    if edit.before is None or edit.after is None:
        return None
    restore = _pom if edit.path.endswith(".xml") else _gradle
    return restore(edit.before, edit.after)


def _pom(before: str, after: str) -> str | None:
    old, new = ([m for m in _POM_SETTINGS.finditer(text) if m[1]] for text in (before, after))
    if [m[0].split() for m in old] == [m[0].split() for m in new]:
        return None
    sections = "".join(m[0] for m in old if m[1] in _POM_SECTIONS)
    properties = "".join(m[0] for m in old if m[1] not in _POM_SECTIONS)
    text = _POM_SETTINGS.sub("", after)
    if properties and "</properties>" not in text:
        text = text.replace("</project>", "<properties></properties></project>")
    text = text.replace("</properties>", f"{properties}</properties>", 1)
    return text.replace("</project>", f"{sections}</project>")


def _gradle(before: str, after: str) -> str | None:
    old, new = _statements(before), _statements(after)
    settings = [each for each in old if not _GRADLE_DEPENDENCIES.match(each)]
    now = [each.split() for each in new if not _GRADLE_DEPENDENCIES.match(each)]
    if [each.split() for each in settings] == now:
        return None
    return "\n".join([*settings, *filter(_GRADLE_DEPENDENCIES.match, new), ""])


def _statements(script: str) -> list[str]:
    """Return the script's outermost statements, without comments."""
    source, statements, depth = Source("build.gradle", script), list[str](), 0
    for code, line in zip(source.code, source.plain, strict=True):
        if depth > 0:
            statements[-1] += f"\n{line}"
        elif line.strip():
            statements.append(line)
        depth += sum(map(code.count, "{([")) - sum(map(code.count, "})]"))
    return statements


def loosenings(edit: Edit) -> Iterator[str]:
    """Yield each way in which the edit lets through more than the build file did."""
    texts = (edit.before or "", edit.after or "")
    old, new = map(_SKIPS.findall, texts)
    gained = (each for each in new if new.count(each) > old.count(each))
    yield from (f"it gains `{' '.join(each.split())}`" for each in gained)
    least_before, least_now = (sum(map(float, _MINIMUM.findall(text))) for text in texts)
    if least_now < least_before:
        yield "it lowers a minimum"
