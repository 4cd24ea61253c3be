"""Mail through the user's himalaya, which holds the account and its password."""

import asyncio
import json
import os
import re
import shutil
from pathlib import Path

from tallyrun.library.delivery.message import (
    BYTES_A_SECOND,
    SECONDS,
    Message,
    Recipient,
    Unconfirmed,
    Undelivered,
)
from tallyrun.util import processes

# himalaya's output is never shown: it can quote its configuration, including the password.
_NOT_SENT = {
    r"cannot prompt": "himalaya has no configuration. Run `himalaya account configure NAME`, or "
    "set `mail.host` for SMTP.",
    r"cannot (parse|read) .*config": "himalaya cannot read its configuration. "
    "`himalaya account doctor` shows the line.",
    r"cannot find .*account": "himalaya has no such account. Set `mail.account` to one from "
    "`himalaya account list`.",
    r"cannot get .*(password|token|secret)": "himalaya cannot get the password. A timer often has "
    "no keyring: try `auth.cmd` in its configuration.",
    r"Authentication failed": "The server refused himalaya's login. Check its account's password.",
    r"cannot connect": "himalaya cannot connect to the server. `himalaya account doctor` says why.",
    r"cannot send message: feature not available": "himalaya's account cannot send. Give it a "
    "`message.send.backend`.",
    r"Usage: himalaya": "This himalaya takes other arguments. Use 1.1 or 2, or SMTP with "
    "`mail.host`.",
    # Version 2's words.
    r"No configuration found": "himalaya has no configuration. Run `himalaya configure`, or set "
    "`mail.host` for SMTP.",
    r"Cannot find account|Account `.*` not found|No default account": "himalaya has no such "
    "account. Set `mail.account` to one from `himalaya account list`.",
    r"No (send-capable )?backend": "himalaya's account cannot send. Give it an `smtp` server.",
}
_FAULT = "himalaya cannot reach a server or sign in there. `himalaya account check` says why."
_ONLY_THE_COPY = re.compile(r"cannot add .*message|cannot find maildir matching name")


class Himalaya(Recipient):
    @property
    def _account(self) -> list[str]:
        return [f"--account={self.settings.account}"] if self.settings.account else []

    async def deliver(self, message: Message) -> None:
        if not await _is_version_1():
            await self._check_version_2()  # its errors do not tell whether a mail has left
        mail = message.as_mail(self.sender, self.to).decode()
        done = await _run("message", "send", *self._account, stdin=mail)
        # It also fails when it has sent the mail and then cannot file a copy under Sent.
        if done.status and not _ONLY_THE_COPY.search(done.stderr):
            if cause := _cause(done):
                raise Undelivered(cause)
            raise Unconfirmed(f"himalaya exited with {done.status} while sending it.")

    async def check(self) -> None:
        await (self._check_version_1() if await _is_version_1() else self._check_version_2())

    async def _check_version_2(self) -> None:
        """It exits with 0 when a server fails, and lists each server's result."""
        done = await _run("account", "check", "--json", *self._account)
        try:
            works = {it["backend"]: it["ok"] for it in json.loads(done.stdout)["backends"]}
        except (ValueError, KeyError, TypeError):
            raise Undelivered(_cause(done) or _FAULT) from None
        if not all(works.values()):
            raise Undelivered(_FAULT)

    async def _check_version_1(self) -> None:
        done = await _run("account", "doctor", "--", *filter(None, [self.settings.account]))
        if done.status:
            raise Undelivered(_cause(done) or "`himalaya account doctor` finds a fault. Run it.")


async def _is_version_1() -> bool:
    return not re.match(r"himalaya v?[2-9]", (await _run("--version")).stdout)


def _cause(done: processes.Finished) -> str | None:
    output = done.stderr + done.stdout  # version 2 prints its errors on stdout
    return next((said for it, said in _NOT_SENT.items() if re.search(it, output)), None)


async def _run(*words: str, stdin: str = "") -> processes.Finished:
    if not (program := shutil.which("himalaya")):
        raise Undelivered("himalaya is not on PATH. Install it, or set `mail.host` for SMTP.")
    # Other commands are denied these; an account's `auth.cmd` may read one.
    passwords = {name: it for name, it in os.environ.items() if "PASS" in name.upper()}
    seconds = SECONDS + len(stdin) // BYTES_A_SECOND
    try:
        async with asyncio.timeout(seconds):
            return await processes.run([program, *words], cwd=Path("/"), env=passwords, stdin=stdin)
    except TimeoutError:
        raise Unconfirmed(
            f"himalaya did not end within {seconds} seconds, as when a server refuses the address."
        ) from None
    except OSError as error:
        raise Undelivered(f"Cannot start {program}: {error.strerror}. Reinstall it.") from None
