"""Pipelines of a usual size and of ten times that, to show that growth is linear."""

import subprocess
import sys

from support.pipelines import write

from bench.timing import chain, once, scratch


def steps(count):
    first = chain(count)
    python = f"import tallyrun; tallyrun.run('{first[2]}', script='{first[4]}')"
    words = ("show", "resume", "script last", f"check {first[2]} --json", "resume --from s0")
    after = {it: ["tallyrun", *it.split()] for it in words}
    return {"run": first, "tallyrun.run()": [sys.executable, "-c", python], **after}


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
    # From the process itself, as a child's rusage starts at its parent's size.
    peak = "print(*(it for it in open('/proc/self/status') if 'VmHWM' in it), end='')"
    program = f"import tallyrun; tallyrun.run('flow.yaml', script='{script}'); {peak}"
    subprocess.run([sys.executable, "-c", program], check=True)
    return {"run": ["tallyrun", "run", "flow.yaml", "--script", script]}


def iterations(count):
    step = {
        "prompt": "After {{ previous }}",
        "repeat": {"until": f"iteration == {count}", "max": count},
    }
    write("flow.yaml", {"steps": {"draft": step}})
    script = write("answers.yaml", {"*": "Some more. " * 400})
    return {"run": ["tallyrun", "run", "flow.yaml", "--script", script]}


def citations(count):
    step = {"for_each": f"range({count})", "prompt": "On {{ item }}", "tools": ["WebSearch"]}
    write("flow.yaml", {"steps": {"each": step | {"review": {"checks": [{"call": "citations"}]}}}})
    found = " ".join(f"https://news.example/{n}" for n in range(10)) + " Some more." * 400
    search = {"WebSearch": {"query": "q", "$result": found}}
    script = write("answers.yaml", {"*": {"$answer": "https://news.example/1", "$tools": [search]}})
    return {"run": ["tallyrun", "run", "flow.yaml", "--script", script]}


def main():
    usual = {
        steps: 1000,
        agent_files: 100,
        hand_offs: 100,
        fan_out: 100,
        citations: 100,
        iterations: 100,
    }
    for prepare, size in usual.items():
        for count in (size, 10 * size):
            with scratch():
                for label, words in prepare(count).items():
                    print(
                        f"{prepare.__name__:12}{count:6}  {label[:24]:26}{once(words)}", flush=True
                    )
