"""The tallyrun command in a process that starts at once, with its slow imports already made."""

import multiprocessing
import os
import sys

_SERVER = multiprocessing.get_context("forkserver")
_SERVER.set_forkserver_preload(
    [
        *("tallyrun.cli.running", "tallyrun.service.start", "tallyrun.service.resume"),
        *("tallyrun.runtimes.api.agent", "tallyrun.runtimes.api.anthropic"),
        *("tallyrun.runtimes.api.openai", "claude_agent_sdk"),
        *("tallyrun.runtimes.tools.mcp_client.connection", "sqlalchemy.dialects.sqlite"),
    ]
)


def start(words, cwd, env, stdout, stderr):
    """`stdout` and `stderr` are paths. Gives a `multiprocessing.Process`."""
    return call(main, words, cwd, env, stdout, stderr)


def call(function, *arguments):
    process = _SERVER.Process(target=function, args=arguments)
    process.start()
    return process


def main(words, cwd, env, *outputs):
    from tallyrun.cli import main as command

    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    for descriptor, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), descriptor)
    sys.argv = ["tallyrun", *words]
    command()
