"""The sizes of model that a pipeline may ask for. Each runtime maps them to its own models."""

from typing import Literal, get_args

Tier = Literal["haiku", "sonnet", "opus"]
LONG_CONTEXT = "[1m]"  # after a model's name, Claude Code's way to ask for the larger window
TIERS: tuple[Tier, ...] = get_args(Tier)  # smallest first
