"""Chains of steps on LangGraph with its SQLite saver. Prints the seconds that running them took.

The argument is a JSON list of chains, each a list of the seconds that its steps wait.
"""

import json
import sys
import time
import uuid
from functools import partial
from typing import TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph

chains = json.loads(sys.argv[1])
State = TypedDict("State", {f"chain{n}": str for n in range(len(chains))})


def step(key, seconds, state):
    time.sleep(seconds)
    return {key: f"After {state[key][:2]}"}


graph = StateGraph(State)
for n, chain in enumerate(chains):
    names = [f"s{n}_{place}" for place in range(len(chain))]
    for name, before, seconds in zip(names, [START, *names], chain, strict=False):
        graph.add_node(name, partial(step, f"chain{n}", seconds))
        graph.add_edge(before, name)

with SqliteSaver.from_conn_string("langgraph.db") as saver:
    compiled = graph.compile(checkpointer=saver)
    config = {"configurable": {"thread_id": uuid.uuid4().hex}, "recursion_limit": 10**6}
    began = time.perf_counter()
    # Like tallyrun, it saves each step before the next one starts.
    compiled.invoke(dict.fromkeys(State.__annotations__, "Go"), config, durability="sync")
    print(time.perf_counter() - began)
