from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tallyrun.definition.agents import parse_agent
from tallyrun.errors import FileError


@pytest.mark.parametrize(
    "head", ["\n" * 100_000 + "[", "color: [\n" * 1001, "x" * 100_000], ids=len
)
def test_huge_frontmatter_is_refused(head):
    [problem] = parse_agent(Path("a.md"), f"---\n{head}\nname: a\n---\nBody").problems
    assert "over 1,000 lines or 100,000 characters" in problem.cause


PIECES = [
    *("steps:", "inputs:", "a:", "value: ", "prompt: ", "output: ", "limits: ", "<<: ", "? ", "- "),
    *("\n", "\n  ", "\n    ", "\r\n", "\t", " ", "[", "]", "{", "}", ",", '"', "'", "|", ">", "#"),
    *("&x ", "*x", "!!int ", "!!set ", "!!null ", "!y ", "%YAML 1.1", "---", "{{ a }}", "{% "),
    *("1e999", "0x", "0o8", "1_", "2030-13-45", "~", "\\ud800", "\\U99999999", "\0", "\x85"),
]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(["", "steps:\n  a:\n    ", "steps:\n  a:\n    value: "]),
    st.lists(st.sampled_from(PIECES), max_size=10).map("".join),
)
def test_any_text_loads_or_says_why_not(load, start, text):
    try:
        assert load(start + text).pipeline.steps
    except FileError as error:
        assert error.problems
        assert all(each.line >= 1 and each.cause and each.remedy for each in error.problems)
