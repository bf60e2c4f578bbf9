"""A stand-in for GitHub's `gh`, run as a program. Its GitHub is the JSON file named first."""

import json
import sys
from pathlib import Path

ADDRESS = "https://github.invalid/team/project"
THREADS_A_PAGE = 2


def values(words, flag):
    joined = [word.partition("=")[2] for word in words if word.startswith(f"{flag}=")]
    return joined + [words[n + 1] for n, word in enumerate(words) if word == flag]


def fields_of(thing, words):
    return {name: thing[name] for name in values(words, "--json")[0].split(",")}


def named(state, name):
    for request in state["pulls"]:
        if name in (request["url"], request["headRefName"]):
            return request
    return sys.exit(f'no pull requests found for branch "{name}"')


def create(state, words):
    (head,), number = values(words, "--head"), len(state["pulls"]) + 101
    if any(each["headRefName"] == head and each["state"] == "OPEN" for each in state["pulls"]):
        sys.exit(f'a pull request for branch "{head}" already exists')
    (base,) = values(words, "--base") or ["main"]
    for branch in (head, base):
        if not Path(state["remote"], "refs/heads", branch).exists():
            sys.exit(f"pull request create failed: {branch} is not on the remote")
    request = {
        "number": number,
        "url": f"{ADDRESS}/pull/{number}",
        "state": "OPEN",
        "isDraft": "--draft" in words,
        "isCrossRepository": False,
        "headRefName": head,
        "baseRefName": base,
        "title": values(words, "--title")[0],
        "body": sys.stdin.read(),
    }
    state["pulls"].insert(0, request)
    return request["url"]


def threads(state, words):
    fields = dict(field.split("=", 1) for field in values(words, "-f"))
    start = int(fields.get("after", 0))
    end = start + THREADS_A_PAGE
    page = {"hasNextPage": end < len(state["threads"]), "endCursor": str(end)}
    found = {"pageInfo": page, "nodes": state["threads"][start:end]}
    return {"data": {"repository": {"pullRequest": {"reviewThreads": found}}}}


def answer(state, words):
    match words:
        case ["pr", "list", *_]:
            (head,) = values(words, "--head")
            return [
                fields_of(each, words) for each in state["pulls"] if each["headRefName"] == head
            ]
        case ["pr", "create", *_]:
            return create(state, words)
        case ["pr", "edit", name, "--body-file=-"]:
            named(state, name)["body"] = sys.stdin.read()
        case ["pr", "ready", name, *flags]:
            named(state, name)["isDraft"] = flags == ["--undo"]
        case ["pr", "view", name, *_]:
            request = named(state, name)
            tip = Path(state["remote"], "refs/heads", request["headRefName"]).read_text().strip()
            return fields_of(
                request | {"headRefOid": tip, "statusCheckRollup": state["jobs"]}, words
            )
        case ["issue", "list", *_]:
            labels = set(values(words, "--label"))
            return [
                fields_of(i, words) for i in state["issues"][::-1] if labels <= set(i["labels"])
            ]
        case ["run", "view", "--job", job, "--log-failed"]:
            return state["logs"].get(job) or sys.exit("log not found")
        case ["api", "graphql", *_]:
            return threads(state, words)
        case _:
            sys.exit(f"unknown command: {words}")
    return ""


def main(path, *words):
    state = json.loads(Path(path).read_text())
    state["calls"].append(words)
    try:
        if " ".join(words[:2]) in state["failing"]:
            sys.exit("HTTP 502: Bad Gateway")
        said = answer(state, words)
        print(said if isinstance(said, str) else json.dumps(said))
    finally:
        Path(path).write_text(json.dumps(state))


if __name__ == "__main__":
    main(*sys.argv[1:])
