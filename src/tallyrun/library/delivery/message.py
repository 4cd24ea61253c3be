"""A message in each of its forms, and what it takes to deliver one."""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass
from email import policy
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from functools import cached_property
from typing import Protocol

from tallyrun.documents.markup import inert_html
from tallyrun.errors import TallyrunError
from tallyrun.library.delivery.attachments import Attachment
from tallyrun.settings import Mail
from tallyrun.util.addresses import mailbox
from tallyrun.util.text import one_line, printable

SECONDS = 60  # for a server to answer
BYTES_A_SECOND = 100_000  # a slow line, on which a large mail needs more time than that
MISSING = "Missing from this run"

_MONO = "font-family:ui-monospace,Menlo,Consolas,monospace;font-size:14px"
_CELL = "padding:6px 8px;border-bottom:1px solid #d8dde3;vertical-align:top;text-align:left"
# Inline, as many mail clients drop style sheets.
_STYLES = {
    "h1": "font-size:24px;line-height:1.25;margin:0 0 16px",
    "h2": "font-size:19px;line-height:1.3;margin:28px 0 10px",
    "h3": "font-size:16px;margin:20px 0 6px",
    "p": "margin:0 0 14px",
    "ul": "margin:0 0 14px;padding-left:24px",
    "ol": "margin:0 0 14px;padding-left:24px",
    "li": "margin:0 0 6px",
    "a": "color:#0b5cad",
    "code": f"{_MONO};white-space:pre-wrap",
    "blockquote": "margin:0 0 14px;padding-left:14px;border-left:3px solid #d8dde3;color:#57606a",
    "table": "width:100%;border-collapse:collapse;font-size:14px;margin:0 0 14px",
    "th": _CELL,
    "td": _CELL,
    "hr": "border:0;border-top:1px solid #d8dde3;margin:24px 0",
}
_PAGE = """<!doctype html>
<html><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width,initial-scale=1">
<title>{subject}</title></head>
<body style="margin:0;background:#ffffff">
<div style="max-width:640px;margin:0 auto;padding:24px 16px;color:#1f2328;font-size:16px;\
line-height:1.55;overflow-wrap:break-word;word-break:keep-all;\
font-family:-apple-system,'Segoe UI',Roboto,Helvetica,Arial,sans-serif">
{missing}{body}{footer}</div></body></html>
"""
_WARNING = """<div style="margin:0 0 20px;padding:10px 14px;background:#fff6dd;color:#4d3800;\
border-left:4px solid #d4a017;font-size:14px"><strong>{title}</strong>
<ul style="margin:4px 0 0;padding-left:18px">{lines}</ul></div>
"""
_FOOTER = """<p style="margin:28px 0 0;padding-top:12px;border-top:1px solid #d8dde3;\
color:#57606a;font-size:13px">{}</p>
"""


class Undelivered(TallyrunError):
    """It did not arrive. The message gives the cause and the remedy, and holds no secret."""


class Unconfirmed(Undelivered):
    """It was sent but not confirmed, so it may have arrived."""


@dataclass(frozen=True)
class Message:
    subject: str
    text: str  # Markdown
    missing: Sequence[str] = ()
    footer: str = ""
    attached: Sequence[Attachment] = ()

    @property
    def title(self) -> str:
        return one_line(self.subject)

    @cached_property
    def plain(self) -> str:
        """What is missing comes first, where no preview or length limit cuts it off."""
        missing = "".join(f"\n- {line}" for line in self.missing)
        parts = (missing and f"{MISSING}:{missing}", self.text.strip("\r\n"), self.footer)
        return printable("\n\n".join(filter(None, parts))) + "\n"

    @cached_property
    def html(self) -> str:
        lines = "".join(f"<li>{html.escape(line)}</li>" for line in self.missing)
        body = inert_html(self.text, _STYLES)
        # A wide table scrolls by itself, instead of shrinking the whole mail on a phone.
        body = body.replace("<table", '<div style="overflow-x:auto"><table')
        return _PAGE.format(
            subject=html.escape(self.title),
            missing=lines and _WARNING.format(title=MISSING, lines=lines),
            body=body.replace("</table>", "</table></div>"),
            footer=self.footer and _FOOTER.format(html.escape(self.footer)),
        )

    def as_mail(self, sender: Address, to: Address) -> bytes:
        """All in ASCII, which every server passes unchanged."""
        mail = EmailMessage(policy.SMTP.clone(cte_type="7bit"))
        mail["From"], mail["To"] = sender, to
        mail["Subject"] = _undecodable(self.title)
        mail["Date"] = formatdate(localtime=True)
        mail["Message-ID"] = make_msgid(domain=sender.domain)
        mail["Auto-Submitted"] = "auto-generated"
        mail.set_content(self.plain)
        mail.add_alternative(self.html, subtype="html")
        for file in self.attached:
            kind, _, subtype = file.media_type.partition("/")
            name = _undecodable(file.name)
            mail.add_attachment(file.content, maintype=kind, subtype=subtype, filename=name)
        return mail.as_bytes()


def _undecodable(text: str) -> str:
    """Left whole, =?...?= would be decoded into any character, a line break included."""
    return re.sub(r"=(?=\?)", "= ", text)


class Target(Protocol):
    """Somewhere to deliver to. Both methods raise Undelivered."""

    name: str  # safe to show
    identity: str  # the same for the same place, and possibly secret

    async def deliver(self, message: Message) -> None: ...

    async def check(self) -> None:
        """Go as far as is possible without sending."""


class Recipient:
    """What the two mail routes share. An address is the same target on either route."""

    def __init__(self, settings: Mail, to: Address) -> None:
        self.settings = settings
        self.to = to
        self.sender = mailbox(settings.sender or settings.to[0])
        self.name = to.addr_spec
        self.identity = to.addr_spec.lower()
