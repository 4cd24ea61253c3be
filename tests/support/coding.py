"""A sample project, and what each agent of the `feature` pipeline answers about it."""

import os
import zipfile
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from tempfile import mkdtemp

import tallyrun
from support.pipelines import write
from support.repos import writing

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

# A runner that takes no time: each file in tests/ is a test, which passes if it says so.
RUNNER = """
    for it in tests/*; do grep -q pass $it || echo "not ok 1 - $it"; done
    echo "# pass $(grep -l pass tests/* | wc -l)"
    touch litter
    ! grep -qv pass tests/*
"""
FILES = {"Makefile": "test:\n\t@sh run.sh\n", "run.sh": RUNNER, "app": "1\n", "tests/a": "pass"}
GOOD = {"app": "2\n", "tests/b": "def test_b(): pass"}

BUILT = {"changes": ["Assigning a task mails its assignee."], "delete": [], "not_done": []}
CLEAN = {"findings": []}


@cache
def _wheels():
    """A package index with pytest in it, packed from this suite's own copy."""
    folder = Path(mkdtemp(dir=os.environ["TALLYRUN_ISOLATED"]))
    for found in map(distribution, ("pytest", "pluggy", "iniconfig", "packaging", "pygments")):
        files = [it for it in found.files if it.parts[0] != ".." and it.suffix != ".pyc"]
        wheel(
            folder, found.name.lower(), found.version, {str(it): it.read_binary() for it in files}
        )
    return folder


def wheel(folder, name, version, files):
    about = f"{name}-{version}.dist-info"
    files = {
        f"{about}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
        **files,
        f"{about}/RECORD": "",
    }
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as archive:
        for path, content in files.items():
            archive.writestr(path, content)


def offline():
    """Variables with which set-up needs no network."""
    return {"UV_OFFLINE": "1", "UV_FIND_LINKS": str(_wheels()), "npm_config_offline": "true"}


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


def feature(answers, source="app", **inputs):
    usual = {"explore": notes(source), "plan": plan(source), "review/*": CLEAN}
    return scripted("feature", usual | answers, {"request": REQUEST, **inputs})


def scripted(pipeline, answers, inputs, **options):
    """Run a built-in, with the script kept out of the repository."""
    script = write(Path.home() / "answers.yaml", answers)
    return tallyrun.run(pipeline, inputs, script=script, **options)
