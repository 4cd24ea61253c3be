"""The standard function `send`: a message to the user's mail and chat, once."""

import asyncio
from hashlib import sha256
from typing import Any

from tallyrun.definition import values
from tallyrun.engine.context import Context, context
from tallyrun.engine.functions.in_process import in_thread
from tallyrun.engine.jobs.perform import digest
from tallyrun.engine.outcomes import shortfalls
from tallyrun.errors import StepFailed, UsageError
from tallyrun.library import delivery
from tallyrun.library.arguments import require, require_flag, require_text
from tallyrun.library.delivery import attachments
from tallyrun.library.delivery.message import Message, Target, Unconfirmed, Undelivered
from tallyrun.library.locks import named_lock
from tallyrun.store import queries
from tallyrun.store.outbox import Delivery
from tallyrun.store.records import parents
from tallyrun.util.addresses import mailboxes
from tallyrun.util.text import file_stem, one_line

MOST_CHARACTERS = 1_000_000
MOST_RECIPIENTS = 50
MOST_MISSING = 10


async def send(
    subject: str, text: str, to: Any = None, attach: Any = None, missing: bool = True
) -> dict[str, list[str]]:
    """Write a Markdown message to the run's folder, and deliver it as the settings say.

    With `missing`, a list of what the run lacks so far goes above the text.
    """
    require_text(subject=subject, text=text)
    require_flag(missing=missing)
    require("text", text, bool(text.strip()), "a message")
    require("text", len(text), len(text) <= MOST_CHARACTERS, f"at most {MOST_CHARACTERS:,} long")
    here = context()
    attached, left_out = await in_thread(lambda: attachments.gather(here, _paths(attach)))
    for line in left_out:
        here.degrade(line)
    lacks = [*left_out, *(_missing(here, text) if missing else ())]
    message = Message(subject, text, lacks, f"Sent by tallyrun, run {here.run}.", attached)
    # The key omits what is missing: a resume may change that while the text stays the same.
    content = digest(subject, text, *((it.name, sha256(it.content).hexdigest()) for it in attached))
    files = await in_thread(lambda: _write(here, message, content))
    targets = _targets(here, to)
    if targets and queries.find_run(here.store, here.run).trial:
        here.remark(
            f"Not sent, as this is a trial on scripted answers: '{message.title}' is in "
            f"{files[0]}. To send from a trial, run it with --for-real."
        )
        return {"sent": [], "files": files}
    if not targets:
        here.remark(f"No mail or chat is set up, so '{message.title}' is in {files[0]}")
    elif to and not here.settings.mail:
        here.degrade(f"Not mailed, as the settings have no `mail`. It is in {files[0]}")
    problems = await asyncio.gather(*(_deliver(here, it, message, content) for it in targets))
    for problem in filter(None, problems):
        here.degrade(f"{problem} The message is in {files[0]}")
    sent = [it.name for it, problem in zip(targets, problems, strict=True) if not problem]
    return {"sent": sent, "files": files}


def _paths(attach: Any) -> list[str]:
    found = values.paths("attach", attach)
    require("attach", attach, not any("\0" in it for it in found), "a path or a list of paths")
    return found


def _targets(here: Context, to: Any) -> list[Target]:
    try:
        addresses = mailboxes(to or [])
    except ValueError as error:
        raise UsageError(f"Cannot send to {one_line(repr(to), 80)}. {error}.") from None
    few = len(addresses) <= MOST_RECIPIENTS
    require("to", len(addresses), few, f"at most {MOST_RECIPIENTS} addresses")
    return delivery.targets(here.settings, addresses)


async def _deliver(here: Context, target: Target, message: Message, content: str) -> str | None:
    """What went wrong, unless the delivery was confirmed."""
    key = digest(target.identity, content)
    record = Delivery(here.store, here.run, key)
    resume = f"tallyrun resume {here.run}"
    async with named_lock("target", target.identity):
        if record.was_sent():
            return None
        try:
            if not record.begin() and not here.redo:
                raise Unconfirmed("Its delivery was cut off.")
            await target.deliver(message)
        except Unconfirmed as error:
            return f"{target.name} may not have it. {error} To send it again: `{resume} --redo`."
        except Undelivered as error:
            record.failed()
            return f"Not sent to {target.name}. {error} To try again: `{resume}`."
        record.sent()
    return None


def _missing(here: Context, text: str) -> list[str]:
    """What the run lacks so far, except what the text already mentions."""
    # This step and those around it have only records from an earlier attempt.
    around = {here.path, *parents(here.path)}
    ended = {
        it.path: it
        for it in queries.steps_of(here.store, here.run)
        if it.path not in around and it.outcome not in ("running", "paused")
    }
    # Report only the outer step: it may have recovered from failures inside it.
    outermost = (it for it in ended.values() if ended.keys().isdisjoint(parents(it.path)))
    lines = [line for it in outermost for line in map(str, shortfalls(it)) if line not in text]
    shown = [one_line(line, 300) for line in lines[:MOST_MISSING]]
    return shown + [f"and {len(lines) - len(shown)} more"] * (len(lines) > len(shown))


def _write(here: Context, message: Message, content: str) -> list[str]:
    stem = here.folder / "messages" / f"{file_stem(message.title) or 'message'}-{content[:8]}"
    files = {stem.with_suffix(".md"): message.plain, stem.with_suffix(".html"): message.html}
    try:
        stem.parent.mkdir(exist_ok=True)
        for file, text in files.items():
            file.write_text(text, encoding="utf-8")
    except OSError as error:
        raise StepFailed(f"Cannot write {error.filename}: {error.strerror}.") from None
    return list(map(str, files))
