"""Mail through the user's himalaya, which holds the account and its password."""

import asyncio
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
    r"Usage: himalaya": "This himalaya takes other arguments. Use 1.1, or SMTP with `mail.host`.",
}
_ONLY_THE_COPY = re.compile(r"cannot add .*message|cannot find maildir matching name")


class Himalaya(Recipient):
    async def deliver(self, message: Message) -> None:
        account = [f"--account={self.settings.account}"] if self.settings.account else []
        mail = message.as_mail(self.sender, self.to).decode()
        done = await _run("message", "send", *account, stdin=mail)
        # It also fails when it has sent the mail and then cannot file a copy under Sent.
        if done.status and not _ONLY_THE_COPY.search(done.stderr):
            if cause := _cause(done):
                raise Undelivered(cause)
            raise Unconfirmed(f"himalaya exited with {done.status} while sending it.")

    async def check(self) -> None:
        done = await _run("account", "doctor", "--", *filter(None, [self.settings.account]))
        if done.status:
            raise Undelivered(_cause(done) or "`himalaya account doctor` finds a fault. Run it.")


def _cause(done: processes.Finished) -> str | None:
    return next((said for it, said in _NOT_SENT.items() if re.search(it, done.stderr)), None)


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
