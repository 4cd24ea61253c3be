"""A schedule is paid for by whoever paid when it was installed, or it does not run."""

from tallyrun.definition.model import Pipeline
from tallyrun.engine.preflight import agent_steps
from tallyrun.errors import UsageError
from tallyrun.service.doctor import payer_of
from tallyrun.settings import Settings


async def payer_for(pipeline: Pipeline, settings: Settings) -> str | None:
    """None for a pipeline with no agents, which needs no account."""
    return await payer_of(settings) if any(agent_steps(pipeline)) else None


def require(agreed: str | None, found: str | None, remedy: str) -> None:
    if found not in (None, agreed):
        raise UsageError(
            f"The payer has changed from {agreed or 'nobody'} to {found}. Put back the login or "
            f"key, or accept the change with {remedy}."
        )
