"""What starts or continues a run without a person: batches, watched folders and webhooks."""

import os
import time
from unittest import mock

from support.batch_apis import AnthropicBatches
from support.pipelines import command, until, write
from support.serving import Server

import tallyrun
from bench.timing import scratch

TOKEN = "a-token-of-twenty-characters"


def seconds(work, *arguments, **options):
    began = time.perf_counter()
    found = work(*arguments, **options)
    return time.perf_counter() - began, found


def batch(count):
    """The mock answers between the two timings."""
    step = {"for_each": f"range({count})", "prompt": "Label {{ item }}", "model": "haiku"}
    write("flow.yaml", {"steps": {"label": step}})
    with AnthropicBatches(["bug"]) as api, mock.patch.dict(os.environ, {api.variable: api.url}):
        took, sent = seconds(command, "run", "flow.yaml", "--runtime=api", "--batch", "--usd=99")
        assert sent.returncode == 4, sent.stderr
        yield "`run --batch`, requests", took
        api.finish()
        took, done = seconds(command, "resume")
        assert done.returncode == 0, done.stderr
        yield "`resume`, which collects them", took


def watch(count):
    for n in range(count):
        write(f"inbox/{n // 100}/{n}.txt", "An invoice.")
    steps = {"read": {"value": "{{ file }}"}}
    write(
        "flow.yaml", {"inputs": {"file": None}, "schedule": {"watch": "inbox/**"}, "steps": steps}
    )
    for words in (("schedule", "install", "flow.yaml", "--timer", "none"), ("tick",)):
        took, done = seconds(command, *words)
        assert done.returncode == 0, done.stderr
        yield f"`{' '.join(words[:2])}`, watched files", took


def webhook(kilobytes):
    write(
        "pipelines/hook.yaml", {"inputs": {"text": None}, "steps": {"a": {"value": "{{ text }}"}}}
    )
    with Server("--hook", "hook") as server:
        took, answer = seconds(
            server.client.post,
            f"{server.origin}/hooks/hook",
            json={"text": "Some more." * 100 * kilobytes},
            headers={"Authorization": f"Bearer {TOKEN}"},
        )
        assert answer.status_code == 202, answer.text
        until(lambda: tallyrun.show(answer.json()["run"]).outcome == "complete")
    yield "a webhook's answer, kB", took


def main():
    print("| Seconds | Size | At that size | At ten times |\n|---|--:|--:|--:|")
    for case, size in {batch: 100, watch: 1000, webhook: 50}.items():
        found = []
        for count in (size, 10 * size):
            with scratch(TALLYRUN_HOOK_TOKEN=TOKEN, TALLYRUN_DAY_USD="99"):
                found.append(dict(case(count)))
        for name, usual in found[0].items():
            print(f"| {name} | {size:,} | {usual:.2f} | {found[1][name]:.2f} |", flush=True)
