"""The sizes of model that a pipeline may ask for. Each runtime maps them to its own models."""

from typing import Literal, get_args

Tier = Literal["haiku", "sonnet", "opus"]
TIERS: tuple[Tier, ...] = get_args(Tier)  # smallest first
