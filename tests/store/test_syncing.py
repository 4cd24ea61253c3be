"""A power cut takes the commits since the last synced one. None of them may have been paid for."""

import re

import pytest
from sqlalchemy import Engine, event
from support.pipelines import run


@pytest.fixture
def commits():
    """Each transaction's statements as SQLite ran them, and whether its commit was synced."""
    found = []

    def listen(connection, _):
        statements, mode = [], [None]

        def hear(sql):
            if sql.startswith("PRAGMA synchronous"):
                mode[0] = sql.split()[-1]
            statements.append(sql)
            if sql == "COMMIT":
                found.append(("\n".join(statements), mode[0] == "FULL"))
                statements.clear()

        connection.set_trace_callback(hear)

    event.listen(Engine, "connect", listen)
    yield found
    event.remove(Engine, "connect", listen)


def test_money_answers_and_effects_are_synced(commits):
    pipeline = """
        steps:
          paid: {prompt: x, review: {checks: [{run: "true"}]}}
          effect: {run: [echo, "{{ paid }}"]}
    """
    assert run(pipeline, {"paid": {"$answer": "ok", "$usd": 0.25}}).outcome == "complete"
    for what in (
        r"UPDATE tickets SET held=0\.25",
        r"INSERT INTO charges",
        r"UPDATE calls SET .*outcome='answered'",
        r"INSERT INTO steps .*'paid/round1/check1'",
        r"INSERT INTO steps .*'effect'.*begun",
        r"INSERT INTO steps .*'effect'.*'complete'",
        r"UPDATE runs SET .*outcome='complete'",
    ):
        assert [synced for sql, synced in commits if re.search(what, sql)] == [True], what


def test_a_free_agent_step_syncs_once(commits):
    def syncs(items):
        commits.clear()
        run(f"steps: {{a: {{for_each: range({items}), prompt: x}}}}", {"*": "ok"})
        return sum(synced for _, synced in commits)

    syncs(1)  # which also makes the tables
    assert syncs(11) - syncs(1) == 10
