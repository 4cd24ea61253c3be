"""The DBOS queues that drivers and workers share. Each agent call is a workflow of its own."""

from collections.abc import Collection
from typing import Any

from dbos import DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions
from sqlalchemy import ColumnElement, select

from tallyrun.cluster.membership import WORKFLOWS, version
from tallyrun.store.database import Store, retried

APPLICATION = "tallyrun"
CALLS, RUNS = "calls", "runs"
SERIALIZER = DBOSPortableJSONSerializer()  # the default is pickle


def runs_on(machine: str | None) -> str:
    return f"{RUNS} on {machine}"


def client(store: Store) -> DBOSClient:
    return DBOSClient(
        system_database_engine=store.engine,
        serializer=SERIALIZER,
        application_name=APPLICATION,
        lazy=True,
        retry_connection_errors=False,
    )


def entry(queue: str, workflow: str, **more: Any) -> EnqueueOptions:
    options: Any = {
        "queue_name": queue,
        "workflow_name": workflow,
        "app_version": version(),
        **more,
    }
    return EnqueueOptions(**options)  # type: ignore[typeddict-item, no-any-return]


def unfinished(store: Store, among: Collection[str]) -> set[str]:
    return _unfinished(store, WORKFLOWS.workflow_uuid.in_(among))


def unfinished_of(store: Store, run: str) -> set[str]:
    return _unfinished(store, WORKFLOWS.workflow_uuid.startswith(f"{run}/", autoescape=True))


@retried
def _unfinished(store: Store, which: ColumnElement[bool]) -> set[str]:
    query = select(WORKFLOWS.workflow_uuid).where(
        which,
        WORKFLOWS.status.in_(("ENQUEUED", "PENDING")),
        WORKFLOWS.application_version == version(),
    )
    with store.transaction() as db:
        return set(db.scalars(query))
