"""Parsing Python from any thread."""

import ast
import threading

# In early Python 3.11, two threads in `ast.parse` at once raise SystemError (cpython#106905).
_one_at_a_time = threading.Lock()


def parse(source: str | bytes) -> ast.Module:
    with _one_at_a_time:
        return ast.parse(source)
