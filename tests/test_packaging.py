"""The wheel holds all that the checkout does, and the pins work for anyone."""

import re
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_wheel_has_every_file_of_the_package(project):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", project, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(project.glob("*.whl"))) as wheel:
        packed = {it.filename: it.external_attr >> 16 for it in wheel.infolist()}
    source = ROOT / "src"
    files = [it for it in source.rglob("*") if it.is_file() and "__pycache__" not in it.parts]
    assert len(files) > 100
    for file in files:
        assert packed[str(file.relative_to(source))] & 0o100 == file.stat().st_mode & 0o100


def test_the_pins_name_only_packages_and_versions():
    """An address or an option there would tie everyone to one person's package mirror."""
    for line in (ROOT / "constraints.txt").read_text().splitlines():
        assert re.fullmatch(r"[\w.-]+==[\w.]+( ; [^/@#]+)?", line)


def test_no_pattern_has_a_possessive_group():
    """Python before 3.11.5 matches `(...)++` wrongly. `(?>(...)+)` means the same, and works."""
    files = (ROOT / "src").rglob("*.py")
    assert not [it.name for it in files if re.search(r"(?<!\\)\)[*+?]\+", it.read_text())]
