"""Reading the paths that steps are stored under: `research[2]`, `draft/round1/timing`."""

import re

_ITEM = re.compile(r"\[\d+\]")
_REVIEW = re.compile(r"(.+)/round(\d+)/[^/]+")


def without_items(path: str) -> str:
    """The same for every item of a `for_each`."""
    return _ITEM.sub("", path)


def parents(path: str) -> list[str]:
    """Every path that this one lies inside, outermost first."""
    return [path[: it.start()] for it in re.finditer(r"[/\[]", path)]


def within(path: str, step: str) -> bool:
    """Whether a path is that step's, or lies inside it."""
    return path == step or path.startswith((f"{step}/", f"{step}["))


def review_of(path: str) -> tuple[str, int] | None:
    """For a check, a reviewer or a chair: the step that it judged, and in which round."""
    found = _REVIEW.fullmatch(path)
    return (found[1], int(found[2])) if found else None


def owner(path: str) -> str:
    """The step that this is, or that this reviews."""
    review = review_of(path)
    return review[0] if review else path
