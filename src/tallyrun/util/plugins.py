"""Names that installed packages register as entry points. tallyrun registers its own this way."""

from collections.abc import Iterator, Mapping
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from tallyrun.errors import UsageError


class Registry(Mapping[str, str]):
    """Each name in an entry point group, with its `module:attribute`. Nothing is imported.

    A faulty entry raises UsageError only when its name is used, so it stops no other work.
    """

    def __init__(self, group: str) -> None:
        self._group = group

    def __getitem__(self, name: str) -> str:
        entries = self._entries()[name]
        if len(entries) > 1:
            raise self.error(name, "only one package can have that name")
        module, _, attribute = (part.strip() for part in entries[0].value.partition(":"))
        if not all(map(str.isidentifier, [*module.split("."), attribute])):
            raise self.error(name, f"'{entries[0].value}' is not of the form module:name")
        return f"{module}:{attribute}"

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries())

    def __len__(self) -> int:
        return len(self._entries())

    def error(self, name: str, cause: str) -> UsageError:
        packages = sorted(entry.dist.name for entry in self._entries()[name] if entry.dist)
        others = [package for package in packages if package != "tallyrun"]
        return UsageError(
            f"Cannot use '{name}', which is registered in {self._group} by "
            f"{' and '.join(packages)}: {cause}. "
            f"Upgrade or uninstall {' or '.join(others or packages)}."
        )

    def _entries(self) -> dict[str, list[EntryPoint]]:
        found: dict[str, list[EntryPoint]] = {}
        for entry in _installed().select(group=self._group):
            found.setdefault(entry.name, []).append(entry)
        if not found:
            raise UsageError(
                "This copy of tallyrun has no entry points. In its clone, run: pip install -e ."
            )
        return found


@cache
def _installed() -> Any:
    """Read once, since it opens a file in every installed package."""
    return entry_points()


FUNCTIONS = Registry("tallyrun.functions")
RUNTIMES = Registry("tallyrun.runtimes")
