"""Commands and functions."""

import os

import psutil
import pytest
from support.pipelines import calls, outcomes, run, until, write

AWKWARD = """it's "$(touch pwned)" `touch pwned` {{ 7 * 7 }} {% raw %} @/etc/passwd\r\n한글; *"""


def test_an_agents_text_stays_text_everywhere(project):
    write("code.py", "def same(text): return text")
    result = run(
        """
        steps:
          said: {prompt: x}
          word: {run: [printf, "%s", "{{ said }}"]}
          variable: {run: 'printf %s "$X"', env: {X: "{{ said }}"}}
          piped: {run: cat, stdin: "{{ said }}"}
          called: {call: "code.py:same", with: {text: "{{ said }}"}}
          next: {prompt: "{{ said }}"}
          all: {value: "{{ [word, variable, piped, called] }}", after: [next]}
        """,
        {"said": AWKWARD, "next": "ok"},
    )
    assert result.result == [AWKWARD] * 4
    assert calls(result, "next")[0].prompt == AWKWARD
    assert not (project / "pwned").exists()


def test_a_megabyte_is_handed_on_byte_for_byte():
    text = "가나다 abc\r\n" * 80_000 + "끝."
    result = run('steps: {big: {prompt: x}, piped: {run: cat, stdin: "{{ big }}"}}', {"big": text})
    assert result.result == text


def test_a_word_too_long_for_a_command_line_says_to_use_stdin():
    result = run("""steps: {a: {run: [echo, "{{ 'x' * 3000000 }}"]}}""")
    assert "`stdin`" in result.notes[0]
    assert len(result.notes[0]) < 600


@pytest.mark.parametrize(
    ("printed", "outcome", "said"),
    [
        ('{"n": 1}', "complete", ""),
        ('{"n": "x"}', "failed", "$.n"),
        ("n=1", "failed", "print JSON"),
    ],
)
def test_output_makes_a_commands_value_typed(printed, outcome, said):
    result = run({"steps": {"a": {"run": ["echo", printed], "output": {"n": "integer"}}}})
    assert result.outcome == outcome
    assert said in "".join(result.notes)


def test_commands_inherit_no_model_key_or_mail_password(monkeypatch):
    monkeypatch.setenv("SMTP_PASSWORD", "hunter2")
    monkeypatch.setenv("ORDINARY", "kept")
    printed = run("steps: {a: {run: env}}").result
    assert "ORDINARY=kept" in printed
    assert "hunter2" not in printed
    assert "API_KEY" not in printed


def test_a_timeout_ends_a_command_and_its_children(project):
    result = run("steps: {a: {run: 'sleep 60 & echo $! > pid; wait', limits: {timeout: 0.5}}}")
    assert "did not end within 0.5 s" in result.notes[0]
    pid = int((project / "pid").read_text())
    until(lambda: not psutil.pid_exists(pid) or psutil.Process(pid).status() == "zombie")


def test_endless_output_is_refused():
    assert "printed over 32 MB" in run("steps: {a: {run: [yes]}}").notes[0]


def test_functions_may_be_sync_async_or_from_a_module_and_can_degrade():
    write(
        "code.py",
        """
        import datetime
        import tallyrun

        def grow(numbers):
            numbers.append(3)
            return tuple(numbers)

        async def where():
            here = tallyrun.context()
            here.degrade("One source is down.")
            return [here.path, here.workspace, datetime.date(2027, 1, 2)]
        """,
    )
    result = run(
        """
        steps:
          numbers: {value: [1, 2]}
          grown: {call: "code.py:grow", with: {numbers: "{{ numbers }}"}}
          where: {call: "code.py:where"}
          dumped: {call: "json:dumps", with: {obj: "{{ grown }}"}}
          all: {value: "{{ [numbers, dumped, where] }}"}
        """
    )
    assert result.result == [[1, 2], "[1, 2, 3]", ["where", os.getcwd(), "2027-01-02"]]  # noqa: PTH109
    assert result.notes == ["where: One source is down."]


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("return 1 / 0", "ZeroDivisionError: division by zero"),
        ("raise SystemExit(0)", "SystemExit(0)"),
        ("next(iter(()))", "StopIteration"),
        ("return object()", "must return JSON data"),
    ],
)
def test_a_function_that_goes_wrong_fails_only_its_step(body, said):
    write("code.py", f"def f():\n    {body}\n")
    result = run('steps: {a: {call: "code.py:f"}, b: {value: 1}}')
    assert outcomes(result) == {"a": "failed", "b": "complete"}
    assert said in result.notes[0]
    assert "raised" not in result.notes[0] or "code.py:2" in result.notes[0]


def test_load_reads_from_the_workspace():
    write("rows.csv", "name,n\na,1\n")
    assert run("steps: {a: {call: load, with: {path: rows.csv}}}").result == [
        {"name": "a", "n": "1"}
    ]
