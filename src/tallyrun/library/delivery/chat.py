"""Chat and push services, through Apprise. Their URLs hold tokens, so none is ever shown."""

import logging
import re
from bisect import bisect
from typing import TYPE_CHECKING

from tallyrun.engine.functions.in_process import in_thread
from tallyrun.errors import UsageError
from tallyrun.library.delivery.message import Message, Unconfirmed, Undelivered
from tallyrun.util.installed import require_extra
from tallyrun.util.text import listed

if TYPE_CHECKING:
    from apprise import Apprise, NotifyBase

# Markup that would notify a whole channel or load an image, in services that parse plain text.
_ACTIVE = re.compile(r"@(?=everyone|here|channel|all|room)|<(?=[!@#])|!(?=\[)")
_NO_ANSWER = re.compile(r"Read timed out|Connection aborted")
_CUT = "\n[Cut short. The rest is in the run's folder.]"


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
            require_extra("chat", "Chat")
        except UsageError as error:
            raise Undelivered(str(error)) from None
        from apprise import Apprise

        logging.getLogger("apprise").propagate = False  # its log can hold a token
        service = Apprise()
        if not service.add(self.identity) or len(service) != 1:
            raise Undelivered("Apprise cannot use this as one URL. Correct it under `notify`.")
        return service

    def _deliver(self, message: Message) -> None:
        service = self._service()  # first, as it says if the extra is missing
        from apprise import AppriseResultStatus, OverflowMode
        from apprise.attachment.memory import AttachMemory

        plain, files = message.plain, None
        if message.attached:
            # Always named: some services, such as Slack's webhooks, drop files without an error.
            names = listed([it.name for it in message.attached])
            plain = f"[Files, attached if this service takes them: {names}]\n{plain}"
        if message.attached and service[0].attachment_support:
            files = [AttachMemory(it.content, it.name, it.media_type) for it in message.attached]
        title, body = (_ACTIVE.sub("\\g<0>\u200b", it) for it in (message.title, plain))
        if service[0].overflow_mode == OverflowMode.UPSTREAM:
            body = _fitted(service[0], title, body)
        # As text, since Apprise lets raw HTML through when it converts Markdown.
        with service.notify(
            body, title, body_format="text", attach=files, log_level=logging.DEBUG
        ) as result:
            if result:
                return
            said = "\n".join(entry.message for entry in result.logs())
        if result.status == AppriseResultStatus.TIMEOUT or _NO_ANSWER.search(said):
            raise Unconfirmed("The service gave no answer.")
        if result.status == AppriseResultStatus.PARTIAL:
            raise Unconfirmed("The service accepted only part of it.")
        status = re.search(r"error=(\d{3})\b", said)
        cause = f"answered with HTTP {status[1]}" if status else "did not take it"
        raise Undelivered(f"The service {cause}. Check its URL under `notify`.")


def _fitted(service: "NotifyBase", title: str, body: str) -> str:
    """A service refuses more than its limit, counted after escaping and perhaps with the title."""
    from apprise.conversion import convert_between

    def size(text: str) -> int:
        form, whole = service.resolve_format("text"), f"{title}\r\n{text}"
        return len(convert_between("text", form, whole))  # type: ignore[no-untyped-call]

    limit = service.body_maxlen
    if size(body) <= limit:
        return body
    kept = bisect(range(1, limit), limit, key=lambda length: size(body[:length] + _CUT))
    return body[:kept] + _CUT
