"""A review in SARIF 2.1.0, which code scanning services and editors read."""

import json
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from tallyrun.library.coding import findings
from tallyrun.library.coding.findings import Finding
from tallyrun.library.coding.review import Review, is_whole, omissions

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)


def write(review: Review, inside: str) -> str:
    reviewers = sorted({it["reviewer"] for it in review["findings"]})
    notifications = [{"level": "warning", "message": _message(it)} for it in omissions(review)]
    driver = {"name": "tallyrun", "version": version("tallyrun"), "rules": [*map(_rule, reviewers)]}
    run = {
        "tool": {"driver": driver},
        "invocations": [
            {"executionSuccessful": is_whole(review), "toolExecutionNotifications": notifications}
        ],
        "results": [_result(it, inside) for it in review["findings"]],
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2)


def _rule(reviewer: str) -> dict[str, Any]:
    about = _message(f"A model found this while it reviewed the change for {reviewer}.")
    title = _message(f"Review: {reviewer}")
    return {"id": reviewer, "shortDescription": title, "fullDescription": about, "help": about}


def _result(finding: Finding, inside: str) -> dict[str, Any]:
    uri = quote(findings.path_from_top(finding, inside), errors="replace")
    place = {
        "artifactLocation": {"uri": uri, "uriBaseId": "%SRCROOT%"},
        "region": {"startLine": finding["line"]},
    }
    return {
        "ruleId": finding["reviewer"],
        "level": "error" if finding["severity"] == "serious" else "warning",
        "message": _message(findings.in_words(finding)),
        "locations": [{"physicalLocation": place}],
    }


def _message(text: str) -> dict[str, str]:
    """Even in plain text, SARIF reads `{0}` as a placeholder and `[text](address)` as a link."""
    doubled = text.replace("{", "{{").replace("}", "}}")
    return {"text": doubled.replace("](", "]\N{WORD JOINER}(")}
