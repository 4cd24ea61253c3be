"""What steps put in a run's folder, kept in the store. Logs and reports are made from it anyway."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, unquote

from sqlalchemy import select

from tallyrun.definition.run_files import GENERATED, LOCAL
from tallyrun.errors import TallyrunError
from tallyrun.store.database import Store, retried
from tallyrun.store.leases import Lease
from tallyrun.store.tables import files
from tallyrun.util.secret_files import is_secret

MAX_BYTES = 32 * 2**20


class Artifacts:
    def __init__(self, store: Store, run: str, folder: Path) -> None:
        self._store = store
        self._run = run
        self._folder = folder
        self._known: dict[str, float] = {}  # each file's time when it last matched the store

    @retried
    def download(self) -> None:
        """A file that is newer here stays as it is."""
        with self._store.transaction() as db:
            listed = db.execute(
                select(*files.c["name", "modified"]).where(files.c.run == self._run)
            )
            for name, modified in listed.all():
                file = self._folder / unquote(name, errors="surrogateescape")
                if not file.resolve().is_relative_to(self._folder.resolve()):
                    continue
                try:
                    if not file.exists() or file.stat().st_mtime < modified:
                        file.parent.mkdir(parents=True, exist_ok=True)
                        content = select(files.c.content).filter_by(run=self._run, name=name)
                        file.write_bytes(db.scalar(content) or b"")
                        os.utime(file, (modified, modified))
                except OSError as error:
                    raise TallyrunError(f"Cannot write {file}: {error.strerror}.") from None
                self._known[name] = modified

    def upload(self, lease: Lease) -> Iterator[str]:
        """Returns a message for each file that cannot be uploaded."""
        gone = set(self._known)
        for inside in self._files():
            name, file = quote(os.fsencode(inside)), self._folder / inside
            gone.discard(name)
            with suppress(OSError):  # a step is still writing it, so it is uploaded next time
                facts = file.stat()
                if self._known.get(name) == facts.st_mtime:
                    continue
                if facts.st_size > MAX_BYTES:
                    yield f"{file} is over {MAX_BYTES // 2**20} MB, so it stays on this machine."
                else:
                    self._put(lease, name, file.read_bytes(), facts.st_mtime)
                self._known[name] = facts.st_mtime
        for name in gone:
            self._put(lease, name, None)
            del self._known[name]

    def _files(self) -> Iterator[Path]:
        for folder, folders, names in os.walk(self._folder):
            inside = Path(folder).relative_to(self._folder)
            skipped = () if inside.parts else (*GENERATED, LOCAL)
            folders[:] = (it for it in folders if it not in skipped and not is_secret(inside / it))
            for name in names:
                file = Path(folder, name)
                plain = file.is_file() and not file.is_symlink()
                if plain and name not in skipped and not is_secret(inside / name):
                    yield inside / name

    @retried
    def _put(self, lease: Lease, name: str, content: bytes | None, modified: float = 0) -> None:
        this = {"run": self._run, "name": name}
        with lease.transaction() as db:
            db.execute(files.delete().filter_by(**this))
            if content is not None:
                db.execute(files.insert(), {**this, "modified": modified, "content": content})
