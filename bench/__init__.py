"""Benchmarks. `make bench` runs them all; `make bench ONLY=overhead` runs one."""

import os
import sys
from pathlib import Path

if "TALLYRUN_ISOLATED" not in os.environ:
    sys.exit("Run this through `make bench`, where no real account is within reach.")

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))  # for the mocks in tests/support
