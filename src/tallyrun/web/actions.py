"""What the buttons do. A run continues in its own process, which outlives this server."""

from collections.abc import Callable, Mapping

from tallyrun.service import detached, history

Form = Mapping[str, str]


def _decide(approved: bool) -> Callable[[str, Form], object]:
    def decide(run: str, form: Form) -> None:
        comment = form.get("comment", "").replace("\r\n", "\n")  # as a browser sends line breaks
        detached.decide(run, form.get("path", ""), form.get("key", ""), approved, comment)

    return decide


def _resume(run: str, form: Form) -> None:
    detached.resume(run, form.get("usd", "").strip() or None, redo="redo" in form)


def _cancel(run: str, form: Form) -> None:
    history.cancel(run, wait=5)


ACTIONS = {"approve": _decide(True), "reject": _decide(False), "resume": _resume, "cancel": _cancel}
