import threading

import pytest

from tallyrun.documents import reading


def test_files_are_read_side_by_side_and_come_in_order(monkeypatch):
    monkeypatch.setattr(reading, "CORES", 3)
    together = threading.Barrier(3, timeout=30)

    def read(number):
        together.wait()
        return 12 // number

    first, failed, *others = reading.read_ahead(read, [1, 0, 2, 3, 4, 6])
    assert [it.result() for it in (first, *others)] == [12, 6, 4, 3, 2]
    with pytest.raises(ZeroDivisionError):
        failed.result()


def test_a_caller_that_stops_at_a_limit_leaves_the_rest_unread(monkeypatch):
    monkeypatch.setattr(reading, "CORES", 2)
    read = []
    ahead = reading.read_ahead(read.append, range(1000))
    next(ahead)
    ahead.close()
    assert sorted(read) == [0, 1, 2]
