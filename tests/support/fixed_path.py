"""Runs the command with its files at one fixed path, wherever they really are.

Stored keys hash absolute paths: the project's, the store's and the installed package's. So a
stored run resumes only at the paths where it began. Each process gets its own view of that path
from bubblewrap, so any number of tests and users can use it at once.
"""

import json
import subprocess
import sys
from pathlib import Path

ROOT = Path("/tmp/tallyrun-released")


def tallyrun_at_root(folder, package, project, *words):
    """The command's JSON result, with `folder` at ROOT and `package` installed in ROOT/lib."""
    variables = {
        "PYTHONPATH": ROOT / "lib",
        "HOME": ROOT / "home",
        "TALLYRUN_HOME": ROOT / "state",
        "TALLYRUN_MACHINE": "laptop",
    }
    argv = ["bwrap", "--die-with-parent", "--dev-bind", "/", "/", "--bind", folder, ROOT]
    argv += ["--bind", package, ROOT / "lib/tallyrun", "--chdir", ROOT / project]
    argv += ["env", "-u", "TALLYRUN_DATABASE", *(f"{k}={v}" for k, v in variables.items())]
    argv += [sys.executable, "-m", "tallyrun", *words, "--json"]
    done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8")
    assert done.stdout, done.stderr
    return json.loads(done.stdout)
