"""Comparing the model that a reply names with the one that was asked for."""

import re
from contextlib import suppress

from tallyrun.errors import UsageError
from tallyrun.runtimes.prices import FREE, Price, price_of
from tallyrun.runtimes.protocol import CallFailed, Model
from tallyrun.util.text import one_line

# What providers and gateways put around a model's name: a route, a region, a date, a version.
_DECORATION = re.compile(
    r"^.*/|(\w+\.)?anthropic\.|\[1m\]|[-@](\d{8}|\d{4}-\d\d-\d\d|\d{4}|latest)\b|-v\d+(:\d+)?$"
)


def reply_model(asked: Model, name: str | None) -> tuple[Model, CallFailed | None]:
    """The model to log and charge, and the error if it is not the one that was asked for.

    A name that is on no price list, or on the user's own free server, may be an alias for any
    model. Then the reply's name is taken, at the price that the user stated.
    """
    if not name or name == asked.id:
        return asked, None
    name = one_line(name)[:200]
    listed = _list_price(asked.id)
    if listed is None or asked.price == FREE:
        return Model(name, asked.price), None
    price = _list_price(name) or asked.price
    if _bare(name) == _bare(asked.id):
        return Model(name, price if asked.price == listed else asked.price), None
    return Model(name, price), CallFailed(
        f"{asked.id} was asked for, but {name} answered, so the answer was not used. Name a model "
        "that your provider serves, in the step's `model` or in `models` in your settings."
    )


def _bare(name: str) -> str:
    return _DECORATION.sub("", name.lower()).replace(".", "-").removesuffix("-0")


def _list_price(name: str) -> Price | None:
    for form in (name, _DECORATION.sub("", name.lower()), _bare(name)):
        for provider in ("anthropic", "openai"):
            with suppress(UsageError):
                return price_of(form, provider, {})
    return None
