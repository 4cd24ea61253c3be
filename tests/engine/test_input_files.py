"""`input_files`: a resume repeats a command or function whose files have changed."""

from pathlib import Path

import pytest
from support.pipelines import run, write

import tallyrun

FLOW = """
steps:
  read: {run: "echo >> reads; cat data/*", input_files: data, idempotent: true}
  judge: {run: "grep good", stdin: "{{ read }}"}
"""


@pytest.mark.parametrize("named", ["data", "data/*.txt", "'**/{a,b}.txt'", "data/**"])
def test_only_a_change_repeats_the_step_and_files_that_are_gone_do_not(named):
    file = write("data/a.txt", "bad")
    first = run(FLOW.replace("input_files: data", f"input_files: {named}"))
    write("data/.DS_Store", "")
    assert tallyrun.resume(first.run).outcome == "failed"
    file.unlink()
    assert tallyrun.resume(first.run).outcome == "failed"
    assert Path("reads").read_text() == "\n"
    write("data/b.txt", "good")
    assert tallyrun.resume(first.run).result == "good"


def test_it_is_refused_on_a_step_that_is_not_safe_to_repeat():
    with pytest.raises(tallyrun.FileError, match="add `idempotent: true`"):
        run(FLOW.replace(", idempotent: true", ""))
