"""Python's garbage collector, set up for a process of our own."""

import atexit
import gc


def collect_rarely() -> None:
    """Imports make many objects and no garbage. Walking them took up to a third of start-up."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
