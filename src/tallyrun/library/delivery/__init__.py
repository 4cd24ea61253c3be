"""Getting a message to a person, by mail and chat, as the user's settings say."""

import asyncio
from collections.abc import Sequence
from email.headerregistry import Address

from tallyrun.library.delivery.chat import Chat
from tallyrun.library.delivery.himalaya import Himalaya
from tallyrun.library.delivery.message import Message, Target, Undelivered
from tallyrun.library.delivery.smtp import Smtp
from tallyrun.settings import Settings
from tallyrun.util.addresses import mailboxes


def targets(settings: Settings, to: Sequence[Address] = ()) -> list[Target]:
    """Each mail address, and each chat. `to` takes the place of the addresses in the settings."""
    found: list[Target] = []
    if mail := settings.mail:
        route = Smtp if mail.host else Himalaya
        found += [route(mail, address) for address in to or mailboxes(mail.to)]
    urls = dict.fromkeys(url.get_secret_value().strip() for url in settings.notify)
    return found + [Chat(url, number) for number, url in enumerate(urls, 1)]


async def notify(settings: Settings, subject: str, text: str) -> list[str]:
    """Send an alert, outside any run, to every target. Returns a line for each that failed."""
    message = Message(subject, text)

    async def attempt(target: Target) -> str | None:
        try:
            await target.deliver(message)
        except Undelivered as error:
            return f"{target.name}: {error}"
        return None

    return list(filter(None, await asyncio.gather(*map(attempt, targets(settings)))))


async def diagnose(settings: Settings) -> dict[str, str | None]:
    """For each target, what is wrong and the remedy, or None. Nothing is sent."""
    found: dict[str, str | None] = {}
    for target in targets(settings):
        try:
            await target.check()
            found[target.name] = None
        except Undelivered as error:
            found[target.name] = str(error)
    return found
