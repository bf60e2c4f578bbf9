"""A plan whose tasks write given files, and the evidence that their commits carry."""

import shlex


def tasks_that_write(project, *changes, **settings):
    """Make task N write the files of the Nth change, and commit the project."""
    for number, files in enumerate(changes, 1):
        for name, text in files.items():
            project.write(project.outside / f"change-{number}" / name, text)
    project.plan("".join(f"- [ ] Change {number}\n" for number in range(1, len(changes) + 1)))
    source = shlex.quote(str(project.outside))
    script = f'cp -R {source}/"change-$TUI_LOOP_TASK_LABEL/." .'
    project.agent(script, **{"max_retries": 1} | settings)
    project.commit()


def shell_tests(project):
    """Return a check that runs each tests/test_*.sh, and reports it in a JUnit file."""
    project.write(".gitignore", "junit.xml\n")
    script = """
        code=0; echo '<testsuite>' > junit.xml
        for each in tests/test_*.sh; do
            [ -f $each ] || continue
            fault=; sh $each || { fault='<failure/>'; code=1; }
            echo "<testcase name='$each' file='$each'>$fault</testcase>" >> junit.xml
        done
        echo '</testsuite>' >> junit.xml; exit $code
    """
    project.write("run.sh", script)
    return "sh run.sh"


def evidence(project):
    """Return each commit's `Evidence:` word, oldest first."""
    return project.git("log", "--reverse", "--format=%(trailers:key=Evidence,valueonly)").split()


def runs(project, scope):
    return [event for event in project.events("check_ended") if event["scope"] == scope]
