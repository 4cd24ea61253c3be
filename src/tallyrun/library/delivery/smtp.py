"""Mail straight to an SMTP server."""

import re
import smtplib
import socket
import ssl
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from tallyrun.engine.functions.in_process import in_thread
from tallyrun.library.delivery.message import (
    BYTES_A_SECOND,
    SECONDS,
    Message,
    Recipient,
    Unconfirmed,
    Undelivered,
)
from tallyrun.util.network import is_loopback
from tallyrun.util.secrets import Mask
from tallyrun.util.text import one_line

_PORTS = {"tls": 465, "starttls": 587, "none": 25}
_REMEDIES = {
    ssl.SSLCertVerificationError: "Check `mail.host`. For a private authority, set SSL_CERT_FILE.",
    ssl.SSLError: "Check `mail.port` and `mail.security`.",
    smtplib.SMTPAuthenticationError: "Check `mail.user` and `mail.password`.",
    smtplib.SMTPNotSupportedError: "Check `mail.port`, `mail.security` and `mail.user`.",
    smtplib.SMTPSenderRefused: "Check `mail.sender` and `mail.user`.",
    smtplib.SMTPRecipientsRefused: "Check the address.",
    smtplib.SMTPDataError: "The server refused the message itself.",
}


class Smtp(Recipient):
    async def deliver(self, message: Message) -> None:
        await in_thread(lambda: self._deliver(message.as_mail(self.sender, self.to)))

    async def check(self) -> None:
        await in_thread(self._check)

    def _check(self) -> None:
        with self._addressed():
            pass

    def _deliver(self, mail: bytes) -> None:
        with self._addressed() as server:
            assert server.sock
            server.sock.settimeout(SECONDS + len(mail) // BYTES_A_SECOND)
            try:
                code, said = server.data(mail)
            except smtplib.SMTPServerDisconnected:
                raise Unconfirmed("The server stopped answering during delivery.") from None
            if code != 250:
                raise smtplib.SMTPDataError(code, said)

    @contextmanager
    def _addressed(self) -> Iterator[smtplib.SMTP]:
        """A session in which the server has accepted the sender and the recipient."""
        try:
            with self._session() as server:
                code, said = server.mail(self.sender.addr_spec)
                if code != 250:
                    raise smtplib.SMTPSenderRefused(code, said, self.sender.addr_spec)
                code, said = server.rcpt(self.to.addr_spec)
                if code not in (250, 251):
                    raise smtplib.SMTPRecipientsRefused({self.name: (code, said)})
                yield server
        except (OSError, UnicodeError) as error:
            raise Undelivered(self._explain(error)) from None

    @contextmanager
    def _session(self) -> Iterator[smtplib.SMTP]:
        mail, host, security = self.settings, self.settings.host or "", self._security()
        port, me = mail.port or _PORTS[security], _own_name()
        if security == "tls":
            trust = ssl.create_default_context()
            server: smtplib.SMTP = smtplib.SMTP_SSL(host, port, me, timeout=SECONDS, context=trust)
        else:
            server = smtplib.SMTP(host, port, me, timeout=SECONDS)
        with closing(server):
            if security == "starttls":
                server.starttls(context=ssl.create_default_context())
            server.ehlo_or_helo_if_needed()
            if mail.password:
                server.login(self._user(), mail.password.get_secret_value())
            yield server
            with suppress(OSError):  # the message was accepted, even if closing fails
                server.quit()

    def _user(self) -> str:
        return self.settings.user or self.sender.addr_spec

    def _security(self) -> str:
        mail, local = self.settings, is_loopback(self.settings.host or "")
        if mail.user and not mail.password:
            raise Undelivered(
                "There is no password. Set `mail.password` or TALLYRUN_MAIL__PASSWORD."
            )
        if mail.password and not (self._user() + mail.password.get_secret_value()).isascii():
            raise Undelivered("`mail.user` and `mail.password` must be ASCII. Or use himalaya.")
        if mail.security == "none" and mail.password and not local:
            raise Undelivered(
                f"The password would go to {mail.host} in clear. Set `mail.security` to "
                "starttls or tls."
            )
        return mail.security or ("tls" if mail.port == 465 else "none" if local else "starttls")

    def _explain(self, error: Exception) -> str:
        said = str(getattr(error, "strerror", None) or error)
        if isinstance(error, smtplib.SMTPRecipientsRefused):
            said = _reply(*error.recipients[self.name])
        elif isinstance(error, smtplib.SMTPResponseException):
            said = _reply(error.smtp_code, error.smtp_error)
        if self.settings.password:  # a server may quote what it was sent
            secret = self.settings.password.get_secret_value()
            sent = (secret, f"\0{self._user()}\0{secret}")  # by AUTH LOGIN and by AUTH PLAIN
            said = Mask(("mail.password", each) for each in sent)(said)
        remedies = (remedy for kind, remedy in _REMEDIES.items() if isinstance(error, kind))
        remedy = next(remedies, "Check `mail.host` and `mail.port`.")
        return f"{self.settings.host}: {one_line(said).rstrip('.')}. {remedy}"


def _own_name() -> str:
    """EHLO takes a full domain name or an address. smtplib would wait on DNS for one."""
    name = socket.gethostname()
    return name if re.fullmatch(r"[a-zA-Z0-9-]+(\.[a-zA-Z0-9-]+)+", name) else "[127.0.0.1]"


def _reply(code: int, said: bytes | str) -> str:
    return f"{code} {said.decode(errors='replace') if isinstance(said, bytes) else said}"
