"""Several machines on one Postgres. Only a worker, or a run given to workers, imports DBOS.

One process drives a run, with the usual interpreter. It queues each agent call that needs
no files, a worker makes that call under its own lease, and the answer comes back through the store.
"""

from tallyrun.errors import UsageError
from tallyrun.util.installed import require_extra


def require(postgres: bool) -> None:
    if not postgres:
        raise UsageError(
            "A cluster needs Postgres. Set `database` in your settings, or TALLYRUN_DATABASE, to "
            "its URL on every machine (docs/cluster.md)."
        )
    require_extra("cluster", "A cluster")
