"""The benchmark's faults, without waiting for leases to run out."""

from support.postgres import Postgres

from bench import cluster


def test_no_fault_loses_finished_work_or_breaks_the_cap(postgres):
    """One after another, so that the workers that have come through one fault meet the next."""
    with Postgres(fsync="off") as server, cluster.Trials.on(server) as trials:
        for fault, cap in [
            ("restart Postgres", cluster.ROOMY),
            ("freeze the driver", cluster.ROOMY),
            ("kill a worker", cluster.TIGHT),
            ("kill the driver", cluster.ROOMY),
        ]:
            trials.run(fault, cap, hurry=True).check(fault)
