"""Each command at a usual size and at ten times that, to show that growth is linear."""

import sys

from support.pipelines import write

import tallyrun
from bench.pages import add_runs
from bench.timing import chain, once, scratch


def stored_runs(count):
    write("flow.yaml", "steps: {a: {value: 1}}")
    add_runs(tallyrun.run("flow.yaml").run, count)
    words = ("runs", "show", "cost", "cost --days 90", "check flow.yaml", "run flow.yaml", "tick")
    return {it: ["tallyrun", *it.split()] for it in words}


def steps(count):
    run = chain(count)
    python = f"import tallyrun; tallyrun.run('{run[2]}', script='{run[4]}')"
    words = ("show", "resume", "script last", f"check {run[2]} --json", "resume --from s0")
    after = {it: ["tallyrun", *it.split()] for it in words}
    return {"run": run, "tallyrun.run()": [sys.executable, "-c", python], **after}


def agent_files(count):
    for n in range(count):
        write(
            f"agents/a{n}.md", f"---\nname: a{n}\ndescription: Helps: often\n---\n" + "Help. " * 500
        )
    write("flow.yaml", "steps: {a: {agent: a1, prompt: x}}")
    return {"agents": ["tallyrun", "agents"], "check": ["tallyrun", "check", "flow.yaml"]}


def hand_offs(kilobytes):
    return {"run, 10 steps": chain(10, "Some more. " * (kilobytes * 93))}


def fan_out(count):
    write(
        "flow.yaml", f"steps: {{each: {{for_each: range({count}), prompt: 'On {{{{ item }}}}'}}}}"
    )
    script = write("answers.yaml", {"*": "Some more. " * 400})
    return {"run": ["tallyrun", "run", "flow.yaml", "--script", script]}


def main():
    usual = {stored_runs: 1000, steps: 1000, agent_files: 100, hand_offs: 100, fan_out: 100}
    for prepare, size in usual.items():
        for count in (size, 10 * size):
            with scratch():
                for label, words in prepare(count).items():
                    print(
                        f"{prepare.__name__:12}{count:6}  {label[:24]:26}{once(words)}", flush=True
                    )
