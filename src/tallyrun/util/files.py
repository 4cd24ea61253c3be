"""Writing a file that another process may be reading."""

from pathlib import Path
from tempfile import NamedTemporaryFile


def write_atomically(file: Path, content: bytes) -> None:
    """A reader, or a crash, finds the old content or the new. Only its owner can read the file."""
    with NamedTemporaryFile(dir=file.parent, prefix=".", delete=False) as draft:
        try:
            draft.write(content)
            draft.flush()
            Path(draft.name).replace(file)
        finally:
            Path(draft.name).unlink(missing_ok=True)
