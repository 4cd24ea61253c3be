"""The pins suit every Python and platform that the README names.

This needs no network. `make check-pins` also asks the registry for their wheels.
"""

import tomllib
from importlib.metadata import distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
PLATFORMS = [("Linux", "x86_64"), ("Linux", "aarch64"), ("Darwin", "x86_64"), ("Darwin", "arm64")]


def applying(lines, environment):
    wanted = map(Requirement, lines)
    return [it for it in wanted if not it.marker or it.marker.evaluate(environment)]


@pytest.mark.parametrize("python", ["3.11.0", "3.12.0", "3.13.0", "3.14.0"])
def test_each_dependency_has_one_pin_that_accepts_this_python(python):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = (it for extra in project["optional-dependencies"].values() for it in extra)
    declared = [it for it in (*project["dependencies"], *extras) if not it.startswith("tallyrun")]
    accepts = {
        (canonicalize_name(it["Name"]), it["Version"]): it.get("Requires-Python", "")
        for it in (each.metadata for each in distributions())
    }
    for system, machine in PLATFORMS:
        where = {"python_full_version": python, "python_version": python.rpartition(".")[0]}
        where |= {"platform_system": system, "sys_platform": system.lower()}
        where |= {"platform_machine": machine}
        pins = applying((ROOT / "constraints.txt").read_text().splitlines(), where)
        versions = {canonicalize_name(it.name): str(it.specifier)[2:] for it in pins}
        assert len(versions) == len(pins), where
        for each in applying(declared, where):
            assert each.specifier.contains(versions[canonicalize_name(each.name)], True), each
        for pin in accepts.keys() & versions.items():
            assert python in SpecifierSet(accepts[pin]), pin
