"""A real SMTP server on loopback, and the settings that lead mail to it by either route."""

import asyncio
import email.policy
import json
import shutil
import threading
from pathlib import Path

import pytest
from aiosmtpd.smtp import SMTP, AuthResult

from tallyrun.settings import user_file

USER, PASSWORD = "night@example.com", "correct-horse-9"

needs_himalaya = pytest.mark.skipif(
    not shutil.which("himalaya"), reason="himalaya is not installed; .ci/run shows how"
)


class SmtpServer:
    """`messages` holds what arrived, parsed. A test may set the other attributes at any time."""

    def __init__(self, tls=None, starttls=None):
        self.messages = []
        self.recipients = []  # of each message, as its envelope names them
        self.greeting = None  # the name that the last client gave in EHLO
        self.logins = []  # each password that was offered
        self.refuse = set()  # addresses
        self.after_data = "accept"  # or, having kept the message, "hang up" or "stall"
        self._tls, self._starttls = tls, starttls

    def __enter__(self):
        ready = threading.Event()
        self._thread = threading.Thread(target=asyncio.run, args=(self._serve(ready),), daemon=True)
        self._thread.start()
        ready.wait()
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()

    def configure(self, route="smtp", notify=(), **mail):
        """Write the user's settings, and for the "himalaya" route its configuration too."""
        if route == "smtp":
            mail = {"host": "127.0.0.1", "port": self.port, **mail}
        else:
            self._configure_himalaya()
        settings = {"mail": {"to": "me@example.com", **mail}, "notify": list(notify)}
        user_file().parent.mkdir(parents=True, exist_ok=True)
        user_file().write_text(json.dumps(settings))

    def _configure_himalaya(self):
        file = Path.home() / ".config/himalaya/config.toml"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"""
            [accounts.night]
            default = true
            email = "{USER}"
            message.send.save-copy = false
            message.send.backend.type = "smtp"
            message.send.backend.host = "127.0.0.1"
            message.send.backend.port = {self.port}
            message.send.backend.encryption.type = "none"
            message.send.backend.login = "{USER}"
            message.send.backend.auth.type = "password"
            message.send.backend.auth.raw = "{PASSWORD}"
        """)

    async def _serve(self, ready):
        self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
        server = await self._loop.create_server(self._session, "127.0.0.1", 0, ssl=self._tls)
        self.port = server.sockets[0].getsockname()[1]
        ready.set()
        await self._stop.wait()
        server.close()

    def _session(self):
        return SMTP(
            self,
            hostname="mail.test",
            tls_context=self._starttls,
            authenticator=self._authenticate,
            auth_require_tls=False,
        )

    def _authenticate(self, server, session, envelope, mechanism, given):
        self.logins.append(password := given.password.decode())
        if (given.login.decode(), password) == (USER, PASSWORD):
            return AuthResult(success=True)
        return AuthResult(success=False, handled=False, message=f"535 No login with {password}")

    async def handle_RCPT(self, server, session, envelope, address, options):
        self.greeting = session.host_name
        if address in self.refuse:
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        action = self.after_data
        self.recipients += envelope.rcpt_tos
        content = envelope.content.replace(b"\r\n", b"\n")
        self.messages.append(email.message_from_bytes(content, policy=email.policy.default))
        if action == "hang up":
            server.transport.abort()
        if action != "accept":
            await self._stop.wait()
        return "250 OK"


def body(message, kind="plain"):
    return message.get_body((kind,)).get_content()
