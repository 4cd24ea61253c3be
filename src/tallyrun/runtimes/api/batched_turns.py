"""Taking an agent's turn through a batch: the request is queued, and a later attempt goes on."""

import secrets

from pydantic_ai import ModelResponse

from tallyrun.runtimes.api.batch_savings import conversation_saving, risky_prefix
from tallyrun.runtimes.api.batches import Batches
from tallyrun.runtimes.api.client import Client, Question
from tallyrun.runtimes.api.messages import Messages, has_masked_arguments, without_thinking
from tallyrun.runtimes.protocol import CallFailed, Meter, Request, Transient
from tallyrun.util.secrets import MARKER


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
    if not queue.open or messages.direct:
        return None
    if request.tools and conversation_saving(question.model.price, question.messages) < 0:
        return None
    prefix = risky_prefix(question) if client.marks_cache else None
    if prefix and not queue.pays(prefix):
        messages.mark_direct()
        return None
    due = await batches.prepare(secrets.token_hex(12), question, prefix, meter)
    messages.mark_batched(due.id)
    await messages.save()
    raise queue.add(due)
