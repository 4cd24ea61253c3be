"""The code of the `research` and `night` pipelines."""

from collections.abc import Mapping
from typing import Any

Data = Mapping[str, Any]
