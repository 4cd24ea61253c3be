"""Mail through the user's himalaya, which holds the account and its password."""

import asyncio
import os
import re
import shutil
from pathlib import Path

from tallyrun import processes
from tallyrun.library.delivery.message import SECONDS, Message, Recipient, Unconfirmed, Undelivered
from tallyrun.plain import one_line

_CAUSE = re.compile(r"^ +\d+: (.+)", re.MULTILINE)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


class Himalaya(Recipient):
    async def deliver(self, message: Message) -> None:
        account = [f"--account={self.settings.account}"] if self.settings.account else []
        mail = message.as_mail(self.sender, self.to).decode()
        await self._run("message", "send", *account, stdin=mail)

    async def check(self) -> None:
        await self._run("account", "doctor", "--", *filter(None, [self.settings.account]))

    async def _run(self, *words: str, stdin: str = "") -> None:
        if not (program := shutil.which("himalaya")):
            raise Undelivered("himalaya is not on PATH. Install it, or set `mail.host` for SMTP.")
        # Other commands are denied these; an account's `auth.cmd` may read one.
        passwords = {name: it for name, it in os.environ.items() if "PASS" in name.upper()}
        try:
            async with asyncio.timeout(SECONDS):
                done = await processes.run(
                    [program, *words], cwd=Path("/"), env=passwords, stdin=stdin
                )
        except TimeoutError:
            raise Unconfirmed(f"himalaya did not end within {SECONDS} seconds.") from None
        except OSError as error:
            raise Undelivered(f"Cannot start {program}: {error.strerror}. Reinstall it.") from None
        if done.status:
            causes = _CAUSE.findall(_COLOUR.sub("", done.stderr))
            raise Undelivered(one_line(": ".join(causes)))
