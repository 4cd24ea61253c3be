"""Chat and push services, through Apprise. Their URLs hold tokens, so none is ever shown."""

import re
from typing import TYPE_CHECKING

from tallyrun.engine.functions import in_thread
from tallyrun.library.delivery.message import Message, Undelivered

if TYPE_CHECKING:
    from apprise import Apprise


class Chat:
    def __init__(self, url: str, number: int) -> None:
        scheme = re.match(r"(\w{1,20})://", url)
        self.name = f"chat {number} ({scheme[1]})" if scheme else f"chat {number}"
        self.identity = url

    async def deliver(self, message: Message) -> None:
        await in_thread(lambda: self._deliver(message))

    async def check(self) -> None:
        await in_thread(self._service)

    def _service(self) -> "Apprise":
        try:
            from apprise import Apprise
        except ImportError:
            raise Undelivered("Chat needs Apprise: pip install 'tallyrun[chat]'") from None
        service = Apprise()
        if not service.add(self.identity):
            raise Undelivered("Apprise cannot use this URL. Correct it under `notify`.")
        return service

    def _deliver(self, message: Message) -> None:
        if not self._service().notify(message.plain, message.title, body_format="text"):
            raise Undelivered("The service did not take it. Check its URL under `notify`.")
