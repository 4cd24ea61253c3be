"""Closed streams, a deleted folder, bytes that are not text, and a state folder open to all."""

import os
import subprocess
from pathlib import Path

import pytest
from support.pipelines import run, write


@pytest.mark.parametrize(
    ("line", "code", "said"),
    [
        ("tallyrun run flow.yaml <&- >&-", 0, "complete"),
        ("tallyrun run flow.yaml >/dev/full", 1, "No space left"),
        ("mkdir gone; cd gone; rmdir ../gone; tallyrun runs", 2, "folder is gone"),
        ("tallyrun show \"$(printf 'caf\\351')\"", 2, "not UTF-8"),
    ],
)
def test_there_is_no_traceback(line, code, said):
    if "/dev/full" in line and not Path("/dev/full").exists():
        pytest.skip("this system has no /dev/full")
    write("flow.yaml", "steps: {a: {value: hello}}")
    done = subprocess.run(["sh", "-c", line], capture_output=True, encoding="utf-8")
    assert (done.returncode, said in done.stderr) == (code, True), done.stderr
    assert "Traceback" not in done.stderr


def test_state_is_private_in_a_folder_that_was_open():
    home = Path(os.environ["TALLYRUN_HOME"])
    home.mkdir()
    home.chmod(0o755)
    run("steps: {a: {prompt: Go}}", {"a": "Done."})
    assert [it.name for it in home.iterdir() if it.stat().st_mode & 0o077] == []


@pytest.mark.parametrize("word", ["runs", "show", "cost"])
def test_a_reader_that_has_left_is_no_cause_for_a_message(word):
    run("steps: {a: {prompt: Go}}", {"a": "Done."})
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as pipe:
        done = subprocess.run(["tallyrun", word], stdout=pipe, stderr=subprocess.PIPE, text=True)
    assert done.stderr == ""
