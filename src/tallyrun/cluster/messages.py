"""An agent call on its way to a worker, and how it ended. Both are JSON text in ASCII."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from tallyrun.engine.calls.call import AgentCall, FollowUp
from tallyrun.engine.executor import Executor
from tallyrun.engine.limits.effective import EffectiveLimits
from tallyrun.engine.limits.file_access import FileAccess
from tallyrun.engine.limits.guard import Guard
from tallyrun.engine.limits.ledger import Cap
from tallyrun.engine.state import RunState
from tallyrun.engine.workspace.folder import Workspace
from tallyrun.runtimes.protocol import CallFailed, Pause, Request, ToolUse
from tallyrun.util.secrets import LONG

NO_ERROR = "{}"  # the answer is in the store; if it is not, the call is to be sent again


def pack(state: RunState, call: AgentCall) -> str:
    request = call.request
    return json.dumps(
        {
            "run": state.run.id,
            "driver": state.journal.lease.id,
            "request": {
                **{name: it for name, it in vars(request).items() if name != "conversation"},
                "model": request.model.id,
                "workspace": None,
                "sandbox": None,
            },
            "limits": vars(replace(call.guard.limits, files=(), writes=())),
            "used": [vars(replace(use, result="")) for use in call.guard.uses],
            "caps": [vars(cap) for cap in call.caps],
            "key": call.key,
            "runtime": call.runtime,
            "why": call.why,
            "follows": call.follows and state.mask(vars(call.follows), shortest=LONG),
            "max_output": call.max_output,
        }
    )


def unpack(message: Mapping[str, Any], executor: Executor, folder: Path) -> AgentCall:
    """The same call, under the same limits, on this machine's runtime and in an empty folder."""
    sent, agents = message["request"], executor.agents
    name = agents.runtimes.name(message["runtime"])
    runtime = agents.runtimes[name]
    own = {"model": runtime.model(sent["model"]), "workspace": folder}
    lists = {name: tuple(it) for name, it in sent.items() if isinstance(it, list)}
    request = Request(**{**sent, **lists, **own})
    if "WebSearch" in request.tools and not runtime.can_search():
        raise CallFailed("It needs WebSearch, but no search back end is set. Set `search`.")
    limits, workspace = EffectiveLimits(**message["limits"]), Workspace(folder)
    guard = Guard(
        request.tools,
        limits,
        FileAccess(workspace, limits, executor.state.private),
        agents.searches,
        check_stop=agents.ledger.check_stop,
    )
    guard.recall(ToolUse(**use) for use in message["used"])
    caps = tuple(Cap(**cap) for cap in message["caps"])
    key, why, most = message["key"], message["why"], message["max_output"]
    follows = message["follows"] and FollowUp(**message["follows"])
    return AgentCall(request, guard, workspace, caps, key, why, most, follows=follows, runtime=name)


def pack_error(error: Exception, machine: str | None) -> str:
    """An error that may be due to one machine names that machine."""
    if not isinstance(error, Pause):
        return json.dumps({"error": f"{error} (on {machine})"})
    detail = f"On {machine}: {error}" if error.reason == "login" else str(error)
    return json.dumps({"pause": {**vars(error), "detail": detail}})


def raise_error(text: str) -> None:
    ending = json.loads(text)
    if "pause" in ending:
        raise Pause(**ending["pause"])
    if "error" in ending:
        raise CallFailed(ending["error"])
