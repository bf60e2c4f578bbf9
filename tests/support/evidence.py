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


def evidence(project):
    """Return each commit's `Evidence:` word, oldest first."""
    return project.git("log", "--reverse", "--format=%(trailers:key=Evidence,valueonly)").split()


def runs(project, scope):
    return [event for event in project.events("check_ended") if event["scope"] == scope]
