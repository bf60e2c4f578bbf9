"""Writing a workflow in a test, and reading what its run left."""

import json


def llm(name, prompt="Do it.", **more):
    return {"id": name, "type": "llm", "prompt": prompt, **more}


def command(name, line):
    return {"id": name, "type": "command", "command": line}


def phase(name, *steps, validation=None, then=None, **more):
    validation = {"command": validation} if isinstance(validation, str) else validation
    return {"id": name, "steps": steps, "validation": validation, "on_complete": then, **more}


def write_workflow(project, *phases, name="flow", folder=".macrocycle", **more):
    text = json.dumps({"id": name, "phases": phases, **more}, indent=1)
    return project.write(f"{folder}/workflows/{name}.json", text)


def run_folder(project):
    """Of the only workflow run, in a repository or not."""
    (manifest,) = project.root.parent.glob("**/tui-loop/workflows/*/manifest.json")
    return manifest.parent


def manifest(project):
    return json.loads((run_folder(project) / "manifest.json").read_text())


def visits(project):
    runs = manifest(project)["phase_runs"]
    return [f"{run['phase_id']} {run['outcome']} {run['iteration']}" for run in runs]


def write_example(project, **agents):
    """The three phases that macrocycle introduces itself with. `agents` are by phase."""
    write_workflow(
        project,
        phase("analyze", llm("impact", "Study this report: {{INPUT}}"), then="implement"),
        phase(
            "implement",
            llm("code", "Carry out this advice: {{PHASE_OUTPUT:analyze}}"),
            command("test", "sh test.sh"),
            validation="sh test.sh | tail -3",
            max_iterations=5,
            context=["analyze"],
            then="review",
            agent=agents.get("implement"),
        ),
        phase(
            "review",
            llm("review", "Read the change over."),
            validation="sh test.sh && test -s answer.txt",
            max_iterations=3,
            context=["implement"],
        ),
        name="fix",
        agent=agents.get("workflow"),
    )
    project.write(
        "test.sh", 'grep -qx 42 answer.txt || { echo "wanted 42, got $(cat answer.txt)"; exit 1; }'
    )
