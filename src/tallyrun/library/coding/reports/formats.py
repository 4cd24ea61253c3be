"""Reading test results. Failures get names that are the same from run to run."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from xml.etree import ElementTree


class Failure(NamedTuple):
    name: str
    details: str


@dataclass
class Report:
    passed: int = 0
    failures: list[Failure] = field(default_factory=list)


def junit(text: str) -> Report | None:
    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError:
        return None
    report = Report()
    for case in root.iter("testcase"):
        if problems := [it for it in case if it.tag in ("failure", "error")]:
            details = "\n".join(it.text or it.get("message", "") for it in problems)
            report.failures.append(Failure(_case_name(case), details))
        elif case.find("skipped") is None:
            report.passed += 1
    return report if root.tag in ("testsuites", "testsuite") else None


def _case_name(case: ElementTree.Element) -> str:
    """For pytest, the name by which the test can be run."""
    file, group, name = (case.get(it, "") for it in ("file", "classname", "name"))
    module = file.removesuffix(".py").replace("/", ".")
    if not file or not f"{group or name}.".startswith(f"{module}."):
        return "::".join(filter(None, (group, name)))
    return "::".join([file, *group.removeprefix(module).split(".")[1:], name]) if group else file


def jest(text: str) -> Report | None:
    """Vitest writes the same."""
    report = Report()
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        for file in json.loads(text)["testResults"]:
            statuses = [it["status"] for it in file["assertionResults"]]
            report.passed += statuses.count("passed")
            for test in (it for it in file["assertionResults"] if it["status"] == "failed"):
                names = (file["name"], *test.get("ancestorTitles", ()), test["title"])
                details = "\n".join(test["failureMessages"])
                report.failures.append(Failure(" › ".join(filter(None, names)), details))
            if file.get("status") == "failed" and "failed" not in statuses:  # it did not load
                report.failures.append(Failure(file["name"], str(file.get("message"))))
        return report
    return None


def go_events(output: str) -> Iterator[dict[str, Any]]:
    for line in re.findall(r'(?m)^\{"(?:Time|ImportPath)":.*', output):
        with suppress(ValueError, RecursionError):
            yield json.loads(line)


def go(output: str) -> Report | None:
    report, printed = Report(), defaultdict[tuple[str, str], list[str]](list)
    for event in go_events(output):
        package, test = str(event.get("Package", "")), str(event.get("Test", ""))
        printed[package, test].append(str(event.get("Output", "")))
        if event.get("Action") == "pass" and test:
            report.passed += 1
        elif event.get("Action") == "fail":
            explained = any(it.name.startswith(f"{package} ") for it in report.failures[-1:])
            if test or not explained:
                details = "".join(printed[package, test])
                report.failures.append(Failure(f"{package} {test}".strip(), details))
    # Before Go 1.24, this is not in the JSON.
    unbuilt = re.findall(r"(?m)^FAIL\t(\S+) \[\w+ failed\]$", output)
    report.failures += [Failure(it, "") for it in unbuilt]
    return report if printed or unbuilt else None


def tap(output: str) -> Report | None:
    totals = re.findall(r"(?m)^# pass +(\d+)$", output)
    if not totals and not re.search(r"(?m)^1\.\.\d+$", output):
        return None
    report = Report()
    for block in re.split(r"(?m)^ *(?=(?:not )?ok \d|# Subtest)", output):
        line = re.match(r"(not )?ok \d+(?: -)? ?(.*)", block)
        if not line or re.search(r"(?i)# (todo|skip)", line[2]):
            continue
        if not line[1]:
            report.passed += 1
        elif "failureType: 'subtestsFailed'" not in block:
            report.failures.append(Failure(line[2], block))
    report.passed = sum(map(int, totals)) if totals else report.passed  # suites are not tests
    return report


# unittest, and so Django, has no report but its text. Nor has Cargo on stable Rust.


def unittest(output: str) -> Report | None:
    if not (runs := re.findall(r"(?m)^Ran (\d+) tests? in [\d.]+s$", output)):
        return None
    heading = r"^={70}\n(?:FAIL|ERROR|UNEXPECTED SUCCESS)(?: \[[\d.]+s\])?: ([^\n]+)"
    failures = [
        Failure(*it) for it in re.findall(rf"(?ms){heading}(.*?)(?=^={{70}}|^Ran \d|\Z)", output)
    ]
    tests = {it.name.partition(")")[0] for it in failures}  # one test may have several subtests
    skipped = re.findall(r"(?m)^(?:OK|FAILED) \(.*skipped=(\d+)", output)
    return Report(max(0, sum(map(int, runs)) - len(tests) - sum(map(int, skipped))), failures)


def cargo(output: str) -> Report | None:
    if not (totals := re.findall(r"(?m)^test result: \w+\. (\d+) passed", output)):
        return None
    details = dict(
        re.findall(r"(?ms)^---- ([^\n]+) stdout ----\n(.*?)(?=^----|^failures:)", output)
    )
    names = re.findall(r"(?m)^test (.+) \.\.\. FAILED$", output)
    names += re.findall(r"process didn't exit successfully: `.*/(\w+)-\w+.*signal", output)
    failures = [Failure(re.sub(r" \(line \d+\)", "", it), details.get(it, "")) for it in names]
    return Report(sum(map(int, totals)), failures)
