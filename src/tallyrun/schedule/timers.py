"""The one timer that calls `tallyrun tick` every minute: systemd's, launchd's or cron's."""

import codecs
import getpass
import hashlib
import os
import plistlib
import re
import shlex
import shutil
import subprocess
import sys
from abc import ABC, abstractmethod
from pathlib import Path

import platformdirs

from tallyrun.errors import UsageError, suggest
from tallyrun.util.files import write_atomically

_TICK = ("tick", "--detach")

_SERVICE = """\
[Unit]
Description=Start the tallyrun pipelines that are due

[Service]
Type=oneshot
ExecStart=/bin/sh "{script}" {tick}
WorkingDirectory=/
# A run goes on after the tick that started it has ended.
KillMode=process
TimeoutStartSec=10min
# 3 and 4 report a degraded and a paused run.
SuccessExitStatus=3 4
# Keep what tick says, but not two lines a minute about starting it.
SyslogLevel=notice
LogLevelMax=notice
"""
_TIMER = """\
[Unit]
Description=Look for tallyrun pipelines that are due

[Timer]
OnCalendar=minutely
AccuracySec=1s

[Install]
WantedBy=timers.target
"""


class Timer(ABC):
    """Each store has its own, which serves all its schedules."""

    kind: str
    advice: str

    def __init__(self, home: Path) -> None:
        self.script = home / "timer.sh"
        usual = home == platformdirs.user_data_path("tallyrun")
        self.name = f"tallyrun{'' if usual else '-' + hashlib.sha256(bytes(home)).hexdigest()[:8]}"
        if not str(home).isprintable():
            raise UsageError(f"No timer can name the folder {str(home)!r}. Change TALLYRUN_HOME.")

    def environment(self) -> dict[str, str]:
        """The variables that the script starts with."""
        user = getpass.getuser()
        return {"HOME": str(Path.home()), "LOGNAME": user, "USER": user, "PATH": "/usr/bin:/bin"}

    @abstractmethod
    def install(self) -> None: ...

    @abstractmethod
    def remove(self) -> None: ...


class Systemd(Timer):
    kind = "systemd"
    advice = (
        "A user's timer stops when they log out, unless lingering is on: `loginctl enable-linger`."
    )

    def environment(self) -> dict[str, str]:
        lines = _call("systemctl", "--user", "show-environment").splitlines()
        pairs = (line.partition("=") for line in lines if "=" in line)
        return super().environment() | {name: _unquoted(value) for name, _, value in pairs}

    def install(self) -> None:
        script = re.sub(r"[%$]", r"\g<0>\g<0>", re.sub(r'[\\"]', r"\\\g<0>", str(self.script)))
        write(self._unit("service"), _SERVICE.format(script=script, tick=" ".join(_TICK)))
        write(self._unit("timer"), _TIMER)
        _call("systemctl", "--user", "daemon-reload")
        _call("systemctl", "--user", "enable", "--now", f"{self.name}.timer")

    def remove(self) -> None:
        if self._unit("timer").exists():
            _call("systemctl", "--user", "disable", "--now", f"{self.name}.timer")
        for kind in ("timer", "service"):
            self._unit(kind).unlink(missing_ok=True)
        _call("systemctl", "--user", "daemon-reload")

    def _unit(self, kind: str) -> Path:
        """Where the manager looks, which this shell's XDG_CONFIG_HOME does not change."""
        config = self.environment().get("XDG_CONFIG_HOME") or Path.home() / ".config"
        return Path(config, "systemd", "user", f"{self.name}.{kind}")


class Launchd(Timer):
    kind = "launchd"
    advice = "It runs while you are logged in and the Mac is awake, and catches up afterwards."

    def install(self) -> None:
        job = {
            "Label": self.name,
            "ProgramArguments": ["/bin/sh", str(self.script), *_TICK],
            "StartInterval": 60,
            "RunAtLoad": True,
            "AbandonProcessGroup": True,  # a run goes on after the tick that started it
            "StandardErrorPath": str(self.script.with_name("schedules.log")),
        }
        self.remove()
        write(self._plist, plistlib.dumps(job).decode())
        _call("launchctl", "bootstrap", f"gui/{os.getuid()}", str(self._plist))

    def remove(self) -> None:
        _try("launchctl", "bootout", f"gui/{os.getuid()}/{self.name}")  # it may not be loaded
        self._plist.unlink(missing_ok=True)

    @property
    def _plist(self) -> Path:
        return Path.home() / "Library" / "LaunchAgents" / f"{self.name}.plist"


class Cron(Timer):
    kind = "cron"
    advice = "It runs whether or not you are logged in, as long as the cron daemon does."

    def environment(self) -> dict[str, str]:
        lines = (re.fullmatch(r"""\s*(\w+)\s*=\s*(["']?)(.*?)\2\s*""", it) for it in self._others())
        return super().environment() | {line[1]: line[3] for line in lines if line}

    def install(self) -> None:
        # To cron a % is a line break, and crons differ on what two backslashes mean.
        special = {"%": r"\%", "\\": r'''"$(printf '\134')"'''}
        parts = filter(None, re.split(r"([%\\])", str(self.script)))
        script = "".join(special.get(part) or shlex.quote(part) for part in parts)
        line = f"* * * * * /bin/sh {script} {' '.join(_TICK)} >/dev/null {self._mark}"
        self._replace([*self._others(), line])

    def remove(self) -> None:
        self._replace(self._others())

    @property
    def _mark(self) -> str:
        return f"# the timer of {self.name}"

    def _others(self) -> list[str]:
        listed = _try("crontab", "-l")
        # Treating any other failure as an empty crontab would delete the user's lines.
        if listed.returncode and not re.search(rb"(?i)no crontab|no such file", listed.stderr):
            raise _failure(listed)
        lines = os.fsdecode(listed.stdout).removesuffix("\n").split("\n") if listed.stdout else []
        return [line for line in lines if not line.endswith(self._mark)]

    def _replace(self, lines: list[str]) -> None:
        _call("crontab", "-", stdin="".join(f"{line}\n" for line in lines))


_KINDS: dict[str, type[Timer]] = {each.kind: each for each in (Systemd, Launchd, Cron)}


def choose(kind: str | None, home: Path) -> Timer | None:
    """By default the one that this machine has. "none" is for a user who calls `tick` themself."""
    if kind == "none":
        return None
    if kind is None:
        kind = _usual()
    if kind not in _KINDS:
        raise UsageError(f"There is no timer '{kind}'. {suggest(kind, [*_KINDS, 'none'])}")
    return _KINDS[kind](home)


def write(file: Path, text: str) -> None:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(file, os.fsencode(text))  # a tick may be reading it
    except OSError as error:
        raise UsageError(f"Cannot write {file}: {error.strerror}. Fix that first.") from None


def _usual() -> str:
    if sys.platform == "darwin":
        return "launchd"
    if shutil.which("systemctl") and not _try("systemctl", "--user", "show-environment").returncode:
        return "systemd"
    if shutil.which("crontab"):
        return "cron"
    raise UsageError(
        "There is neither a systemd user session nor crontab here. Install cron, or give "
        "`--timer none` and call `tallyrun tick` every minute yourself."
    )


def _unquoted(value: str) -> str:
    """systemctl shows an odd value as $'...', with C's escapes."""
    if not value.startswith("$'"):
        return value
    return os.fsdecode(codecs.decode(os.fsencode(value[2:-1]), "unicode_escape").encode("latin-1"))


def _try(*words: str, stdin: str = "") -> subprocess.CompletedProcess[bytes]:
    env = {**os.environ, "LC_ALL": "C"}
    try:
        return subprocess.run(
            words, input=os.fsencode(stdin), capture_output=True, env=env, timeout=60
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise UsageError(f"Cannot run {words[0]}: {error}. Choose another with --timer.") from None


def _call(*words: str, stdin: str = "") -> str:
    if (done := _try(*words, stdin=stdin)).returncode:
        raise _failure(done)
    return os.fsdecode(done.stdout)


def _failure(done: subprocess.CompletedProcess[bytes]) -> UsageError:
    said = done.stderr.decode(errors="replace").strip().rstrip(".")
    return UsageError(
        f"`{shlex.join(done.args)}` failed: {said}. Fix that, or choose another with --timer."
    )
