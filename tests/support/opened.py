"""Seeing which files this process opens, by whatever means."""

import sys
from contextlib import contextmanager

_watchers = []
sys.addaudithook(lambda event, args: event == "open" and [it.append(args[0]) for it in _watchers])


@contextmanager
def opened_files():
    _watchers.append(opened := [])
    try:
        yield opened
    finally:
        _watchers.pop()
