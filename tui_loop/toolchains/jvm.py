"""Java and Kotlin, with Maven or Gradle. Both fetch the dependencies as they build."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

from tui_loop.process.caches import SharedCache
from tui_loop.toolchains.base import Detected, Project, Toolchain
from tui_loop.toolchains.results import TestResults
from tui_loop.toolchains.runner import Launch, TestRunner

_IN_GRADLE = ("caches", "wrapper", "jdks", "native", "daemon", "workers", "notifications", ".tmp")
_TASK = re.compile(r"^> Task ((?::[^\s:]+)*):([^\s:]+)(?: (\S+))?$", re.MULTILINE)
_FAILED_TASK = re.compile(r"^Execution failed for task '\S*:([^\s:]+)'", re.MULTILINE)
_RESULTS = "build/test-results"
SUREFIRE_FOLDERS = ("surefire-reports", "failsafe-reports")
_MAVEN_TOTALS = re.compile(
    r"Tests run: \d+, Failures: (\d+), Errors: (\d+), Skipped: \d+(, Flakes: \d+)?$", re.MULTILINE
)


class Gradle(TestRunner):
    """Gradle, whose results are read from its JUnit files."""

    name = "gradle"
    program = r"\bgradlew?\b"

    def prepare(self, launch: Launch) -> None:
        """Keep a failing module from stopping the modules after it."""
        if not launch.thorough:
            return
        if launch.ends_with(self.program):
            launch.append("--continue")
        elif launch.starts("gradle"):
            launch.extend_variable("GRADLE_OPTS", "-Dorg.gradle.continue=true")


class Jvm(Toolchain):
    name = "jvm"
    markers = ("build.gradle", "build.gradle.kts")
    runners = (Gradle(),)
    roles = {
        "code": r"[^/]*\.(java|kt)",
        "test": r"[^/]*Tests?\.(java|kt)",
        "setting": r"(maven|jvm)\.config|detekt[\w-]*\.ya?ml|junit-platform\.properties"
        r"|(testng|checkstyle|suppressions|pmd|spotbugs)[\w-]*\.xml",
        "manifest": r"pom\.xml",
    }
    caches = ((".gradle", ""),)
    outputs = (("target", "pom.xml"),)
    variables = """
        SDKMAN_* JAVA_HOME JAVA_TOOL_OPTIONS CLASSPATH MAVEN_HOME MAVEN_OPTS MAVEN_ARGS M2_HOME
        GRADLE_HOME GRADLE_USER_HOME GRADLE_OPTS KOTLIN_HOME ANDROID_HOME ANDROID_SDK_ROOT
        ANDROID_NDK_HOME ANDROID_NDK_ROOT
    """.split()
    home_paths = """
        .sdkman .jenv .jdks Android/Sdk Library/Android Library/Java .mavenrc .m2/settings.xml
        .m2/toolchains.xml .gradle/gradle.properties .gradle/init.gradle .gradle/init.gradle.kts
        .gradle/init.d
    """.split()
    shared_caches = (
        SharedCache("java", "", "{home}/.m2/repository"),
        SharedCache("java", "", "{home}/.m2/wrapper"),
        # Gradle's settings and start-up scripts lie beside these.
        *(SharedCache("java", "", f"{{gradle}}/{name}") for name in _IN_GRADLE),
    )

    def detect(self, project: Project) -> Detected | None:
        if project.names.intersection(self.markers):
            gradle = "./gradlew" if "gradlew" in project.names else "gradle"
            return Detected({"gradle": f"{gradle} check"}, f"{gradle} build")
        if "pom.xml" in project.names:
            maven = "./mvnw" if "mvnw" in project.names else "mvn"
            return Detected({"maven": f"{maven} -B verify"}, f"{maven} -B package -DskipTests")
        return None


def up_to_date_reports(launch: Launch, output: str, modules: Iterable[Path]) -> set[Path]:
    """Return the reports that Gradle did not write again, because they still hold."""
    folders = [launch.project, *modules]
    tasks = _TASK.findall(output)
    if not tasks and launch.starts("gradle"):  # with --quiet it names no task
        return {path for folder in folders for path in folder.glob(f"{_RESULTS}/*/*.xml")}
    reports: set[Path] = set()
    for module, task, outcome in tasks:
        if outcome not in ("UP-TO-DATE", "FROM-CACHE"):
            continue
        home = launch.project.joinpath(*module.split(":"))
        if not (home / "build").is_dir():  # the settings may put a module in any folder
            name = module.rpartition(":")[2]
            home = next((folder for folder in folders if folder.name == name), home)
        reports.update((home / _RESULTS / task).glob("*.xml"))
    return reports


def failed_outside_tests(output: str, reports: Iterable[Path]) -> bool:
    """Return whether a task that writes no test report has failed, such as the compiler's."""
    test_tasks = {report.parent.name for report in reports}
    return not test_tasks.issuperset(_FAILED_TASK.findall(output))


def without_reruns(files: list[TestResults], output: str) -> TestResults:
    """Join the reports of one Maven module, with one result for each test.

    Surefire 3.5.2 puts the runs of one test into several files if its class has `@Nested` ones.
    A test that failed and also passed has passed only if Maven counts it as a flake.
    """
    joined, passed = TestResults("maven"), {}
    for file in files:
        for test_id, test in file.tests.items():
            joined.record(test_id, test.status, test.name, test.file, test.text)
            if test.status == "passed":
                passed[test_id] = test
    if passed.keys() & joined.failed and _reran_failures(output):
        joined.tests |= passed
    return joined


def _reran_failures(output: str) -> bool:
    """Return whether each module in which a test went wrong has counted flakes."""
    totals = [each for each in _MAVEN_TOTALS.findall(output) if each != ("0", "0", "")]
    return bool(totals) and all(flakes for _, _, flakes in totals)
