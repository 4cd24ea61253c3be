"""A sample project, and what each agent of the `feature` pipeline answers about it."""

from pathlib import Path

import tallyrun
from support.pipelines import write
from support.repos import writing

# The samples borrow this suite's packages, whose pytest plugins would take seconds to load.
OFFLINE = {"PIP_NO_INDEX": "1", "npm_config_offline": "true", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}

REQUEST = "email the assignee when a task is assigned"

TASKS = "SENT = []\n\n\ndef assign(task, user):\n    task['assignee'] = user\n"
OLD_TEST = """from tasks import assign


def test_assigns():
    assign(task := {}, 'ann')
    assert task == {'assignee': 'ann'}
"""
NEW_TEST = """from tasks import SENT, assign


def test_mails():
    assign({}, 'bo')
    assert SENT[-1] == 'bo'
"""
PYTHON = {
    "pyproject.toml": '[project]\nname = "tasks"\nversion = "1"\n',
    "src/tasks/__init__.py": TASKS,
    "tests/test_assign.py": OLD_TEST,
}
WRONG = {
    "src/tasks/__init__.py": f"{TASKS}    SENT.append('nobody')\n",
    "tests/test_mail.py": NEW_TEST,
}
RIGHT = {"src/tasks/__init__.py": f"{TASKS}    SENT.append(user)\n"}

BUILT = {"changes": ["Assigning a task mails its assignee."], "delete": [], "not_done": []}
CLEAN = {"findings": []}


def notes(path):
    place = {"path": path, "line": 1, "note": "Tasks are assigned here."}
    return {"patterns": [place], "to_change": [place], "test_conventions": "One file a topic."}


def plan(path, new="tests/test_mail.py"):
    return {
        "title": "Email the assignee",
        "approach": "Send a mail whenever a task is assigned.",
        "create": [{"path": new, "what": "Its tests."}],
        "change": [{"path": path, "what": "Send the mail."}],
        "data_model": [],
        "endpoints": [],
        "test_cases": ["Assigning sends one mail."],
        "assumptions": [],
    }


def build(files, **answer):
    return writing(BUILT | answer, files=files)


def finding(file, line, problem="The query is built from input.", severity="serious"):
    return {"file": file, "line": line, "problem": problem, "fix": "Mend it.", "severity": severity}


def scripted(pipeline, answers, inputs, **options):
    """Run a built-in, with the script kept out of the repository."""
    script = write(Path.home() / "answers.yaml", answers)
    return tallyrun.run(pipeline, inputs, script=script, **options)
