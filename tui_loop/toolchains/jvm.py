"""Java and Kotlin, with Maven or Gradle. Both fetch the dependencies as they build."""

from __future__ import annotations

from tui_loop.toolchains.base import Detected, Project, Toolchain


class Jvm(Toolchain):
    name = "jvm"
    markers = ("build.gradle", "build.gradle.kts")
    roles = {
        "code": r"[^/]*\.(java|kt)",
        "test": r"[^/]*Tests?\.(java|kt)",
        "setting": r"(maven|jvm)\.config|detekt[\w-]*\.ya?ml|junit-platform\.properties"
        r"|(testng|checkstyle|suppressions|pmd|spotbugs)[\w-]*\.xml",
        "manifest": r"pom\.xml",
    }

    def detect(self, project: Project) -> Detected | None:
        if project.names.intersection(self.markers):
            gradle = "./gradlew" if "gradlew" in project.names else "gradle"
            return Detected({"gradle": f"{gradle} check"}, f"{gradle} build")
        if "pom.xml" in project.names:
            maven = "./mvnw" if "mvnw" in project.names else "mvn"
            return Detected({"maven": f"{maven} -B verify"}, f"{maven} -B package -DskipTests")
        return None
