"""Amounts and outcomes in words, the same in every view."""

from datetime import datetime

from tallyrun.report.result import Result, StepResult
from tallyrun.store.queries import RunLine
from tallyrun.store.records import DecisionRecord
from tallyrun.util.text import counted, one_line


def dollars(usd: float) -> str:
    return f"${usd:.4f}" if 0 < usd < 0.1 else f"${usd:.2f}"


def cents(usd: float) -> str:
    """For pages, where amounts stand beside each other and so need the same form."""
    return "<$0.01" if 0 < usd < 0.005 else f"${usd:,.2f}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds < 60:
        return f"{seconds:.1f}s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}m{rest:02}s" if minutes < 60 else f"{minutes // 60}h{minutes % 60:02}m"


def cost(result: Result) -> str:
    metered, assumed = dollars(result.cost_usd - result.assumed_usd), dollars(result.assumed_usd)
    parts = f" ({metered} metered, {assumed} assumed)" if result.assumed_usd else ""
    if result.estimated:
        return f"an estimated {dollars(result.cost_usd)} of {dollars(result.cap_usd)}"
    return f"{dollars(result.cost_usd)}{parts} of {dollars(result.cap_usd)}"


def outcome(result: Result | RunLine) -> str:
    return f"{result.outcome} ({result.reason})" if result.reason else result.outcome


def decision(made: DecisionRecord) -> str:
    verb = "approved" if made.approved else "rejected"
    moment = datetime.fromtimestamp(made.time).astimezone().isoformat(" ", "seconds")
    return f"{made.path} was {verb} at {moment}{made.comment and ': '}{made.comment}"


def gist(error: str, most: int = 200) -> str:
    """On one line. A program prints its error last, so a long one keeps its end."""
    if len(whole := one_line(error, most + 1)) <= most and len(error) <= 4 * most:
        return whole
    start = one_line(error.partition("\n")[0], most // 2).removesuffix("…")
    end = one_line(error.rstrip().rpartition("\n")[2][-most // 2 :])
    return f"{start} … {end}"


def remark(step: StepResult) -> str:
    """A short summary of a step, shown next to its outcome."""
    details = step.details
    if step.error:
        return gist(step.error)
    if details.get("passed") is False:
        return "sent the draft back"
    if "done" in details:
        total = details.get("total", len(details["done"]) + len(details["missing"]))
        return f"{len(details['done'])} of {total} items"
    parts = [
        "reused" in details and "reused",
        "iterations" in details and counted(len(details["iterations"]), "iteration"),
        "exit_code" in details and f"exit code {details['exit_code']}",
        details.get("score") is not None and f"score {details['score']:.4g}",
        len(details.get("rounds", ())) > 1 and f"{len(details['rounds'])} rounds",
    ]
    return ", ".join(part for part in parts if part)
