"""Grep's regular expressions."""

import re
import stat
from collections.abc import Callable
from pathlib import Path

from pydantic_core import SchemaError, SchemaValidator, core_schema

from tallyrun.runtimes.tools.execute import ToolError
from tallyrun.runtimes.tools.file_text import MAX_FILE

# These can match a line by itself, and yet not match the same line inside a longer text.
_NEEDS_ONE_LINE = re.compile(r"\\[Az]|\(\?[a-zA-Z]*[-R]")


def finder(pattern: str) -> Callable[[str], bool]:
    """Rust's regex, by way of pydantic: ripgrep's syntax, and linear time for any pattern."""
    try:
        return SchemaValidator(core_schema.str_schema(pattern=pattern)).isinstance_python
    except SchemaError as error:
        raise ToolError(str(error).rpartition("SchemaError: ")[2]) from None


def may_match(pattern: str) -> Callable[[Path], bool]:
    """A quick test of the file at a path, in one piece. If it fails, none of its lines match."""
    if _NEEDS_ONE_LINE.search(pattern):
        return bool
    found_in = finder(f"(?m){pattern}")

    def test(path: Path) -> bool:
        try:
            about = path.stat()
            if not stat.S_ISREG(about.st_mode) or about.st_size > MAX_FILE:
                return False
            data = path.read_bytes()
        except OSError:
            return False
        if b"\0" in data:
            return False
        return found_in(data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n"))

    return test
