"""Each file is parsed in a process of its own, with limits on its time and memory.

The parsers are native code, of which PDFium is not safe in threads. This way a file that makes one
crash, spin or swell costs only that file.
"""

import json
import resource
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import Any

from tallyrun.documents.model import Refused

CPU_SECONDS = 120
MEMORY = 3 * 2**30

DAMAGED = "is damaged. Open it in its own program, and save it again."
_TOO_COMPLEX = (
    f"takes over {CPU_SECONDS} seconds or {MEMORY // 2**30} GB of memory to read. Split it up."
)


def parse(reader: str, data: bytes) -> Any:
    """What `read` in this module of `readers` gives for the data, as JSON. Raises Refused."""
    from tallyrun.util import processes

    command = processes.python(__name__, reader)
    done = subprocess.run(command, input=data, capture_output=True, env=processes.environment())
    if done.returncode:  # Rust aborts when it gets no memory
        exhausted = -done.returncode in (signal.SIGXCPU, signal.SIGKILL, signal.SIGABRT)
        raise Refused(_TOO_COMPLEX if exhausted else DAMAGED)
    answer = json.loads(done.stdout)
    if "refused" in answer:
        raise Refused(answer["refused"])
    return answer["value"]


def _answer(reader: str) -> dict[str, Any]:
    try:
        read: Callable[[bytes], Any] = import_module(f"tallyrun.documents.readers.{reader}").read
        return {"value": read(sys.stdin.buffer.read())}
    except Refused as error:
        return {"refused": str(error)}
    except MemoryError:
        return {"refused": _TOO_COMPLEX}
    except ImportError as error:
        return {"refused": f"cannot be read: {error}. Install the `documents` extra again."}


def _main() -> None:
    limits = {resource.RLIMIT_CPU: CPU_SECONDS, resource.RLIMIT_DATA: MEMORY}
    for kind, most in (limits | {resource.RLIMIT_CORE: 0}).items():
        with suppress(ValueError):  # the system's is lower, or macOS does not limit memory
            resource.setrlimit(kind, (most, most))
    out, sys.stdout = sys.stdout, sys.stderr  # a library may print
    out.write(json.dumps(_answer(sys.argv[1]), default=vars))


if __name__ == "__main__":
    _main()
