"""Taking an agent's turn through a batch: the request is queued, and a later attempt goes on."""

import secrets
from collections.abc import Sequence
from itertools import pairwise

from pydantic_ai import ModelMessage, ModelResponse

from tallyrun.runtimes.api.batches import Batches
from tallyrun.runtimes.api.client import Client, Question
from tallyrun.runtimes.api.messages import Messages, has_masked_arguments, without_thinking
from tallyrun.runtimes.protocol import CallFailed, Meter, Request, Transient
from tallyrun.util.secrets import MARKER

LONG_PROMPT = 10_000  # tokens


async def batched_reply(
    request: Request, question: Question, messages: Messages, client: Client, meter: Meter
) -> ModelResponse | None:
    """The reply that a batch brought, or None if the request must go direct. Else it pauses."""
    if not (queue := request.batch):
        return None
    batches = Batches(client, question.model)
    if messages.batched and (outcome := queue.outcome(messages.batched)):
        if outcome.state != "answered":
            return None
        try:
            reply = batches.reply(outcome, question)
        except (CallFailed, Transient):
            queue.discard(outcome.id)
            raise
        if has_masked_arguments(reply):
            return None
        changed = request.conversation.altered or MARKER in outcome.reply
        return without_thinking(reply) if changed else reply
    if not queue.open or _lost_cache(question.messages):
        return None
    due = await batches.prepare(secrets.token_hex(12), question, meter)
    messages.mark_batched(due.id)
    await messages.save()
    raise queue.add(due)


def _lost_cache(messages: Sequence[ModelMessage]) -> bool:
    """Whether the cache expired between two turns of a long conversation.

    Half the price of the whole prompt, on every turn, is more than reading it from the cache.
    """
    replies = [it for it in messages if isinstance(it, ModelResponse)]
    return any(
        (reply.provider_details or {}).get("processing") == "batch"
        and before.usage.input_tokens > max(LONG_PROMPT, 2 * reply.usage.cache_read_tokens)
        for before, reply in pairwise(replies)
    )
