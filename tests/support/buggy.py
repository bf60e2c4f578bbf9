"""An app with a runtime bug, for investigations."""

import json

BUGGY = "import sys\n\nprint(10 // int(sys.argv[1]))\n"
FIXED = "import sys\n\nprint(10 // (int(sys.argv[1]) or 1))\n"
THEIR_PLAN = "- [ ] The person's own task\n"
COMMAND = "python -S app.py 0"


def set_up(project):
    project.write("app.py", BUGGY)
    project.plan(THEIR_PLAN)
    project.commit()


def findings(**fields):
    return json.dumps(fields)
