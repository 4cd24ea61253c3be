"""Which files hold keys or credentials, judged by their names."""

import hashlib
import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path

_FOLDERS = {".git", ".ssh", ".aws", ".azure", ".gnupg", ".kube", "gcloud"}
_FILE = re.compile(
    r"""
      (?!.*\.(example|sample|template|dist|pub)$)
      ( \.env([._-].*)? | \.envrc | \.dev\.vars | id_(rsa|dsa|ecdsa|ed25519).*
      | .*\.(env|pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfvars|tfstate(\.backup)?)
      | [._]netrc | \.(npmrc|pypirc|pgpass|htpasswd|git-credentials|vault-token|claude\.json)
      | \.?(credentials|secrets?) | kubeconfig
      | (.*[._-])?(credentials|secrets?|service[_-]?account.*)\.(json|ya?ml|toml|ini|csv|xml|txt)
      | client_secret.*\.json
      )
    """,
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_VENDORED = {"node_modules", ".venv", "venv", "site-packages", "dist-packages", "target"}


def is_secret(path: Path) -> bool:
    """Whether a path's names mark it as holding keys or credentials, or as git's own."""
    in_folder = not _FOLDERS.isdisjoint(part.lower() for part in path.parts)
    return in_folder or is_secret_name(path.name)


def is_secret_name(name: str) -> bool:
    return name.lower() in _FOLDERS or bool(_FILE.fullmatch(name[:255]))  # no name is longer


def under(top: Path) -> list[Path]:
    """The secret files and folders in a project.

    One that is committed, such as a key for tests, is left out: the repository shows it anyway.
    """
    found = []
    for folder, folders, files in () if top.name in _VENDORED else os.walk(top):
        secret = [it for it in folders if it.lower() in _FOLDERS]
        found += [Path(folder, it) for it in (*secret, *filter(_FILE.fullmatch, files))]
        folders[:] = set(folders).difference(secret, _VENDORED)
    real = (Path(os.path.realpath(it)) for it in found)
    inside = [it for it in real if it != top and it.is_relative_to(top) and os.path.lexists(it)]
    tracked = _tracked_blobs(top, [it for it in inside if it.name != ".git"])
    return [it for it in inside if not (tracked and _blob(it) in tracked)]


def _tracked_blobs(top: Path, paths: list[Path]) -> set[str]:
    """The repository's settings are not trusted, so git may start no other program."""
    if not paths:
        return set()
    argv = ["git", "--literal-pathspecs", "-c", "core.fsmonitor=false", "ls-files", "--stage"]
    env = {"PATH": os.pathsep.join(os.get_exec_path()), "GIT_ALLOW_PROTOCOL": ""}
    with suppress(OSError):
        listed = subprocess.run([*argv, "--", *paths], cwd=top, env=env, capture_output=True)
        return {line.split()[1].decode() for line in listed.stdout.splitlines()}
    return set()


def _blob(path: Path) -> str | None:
    """The name that git gives to a file's content."""
    with suppress(OSError):
        if path.is_file() and path.stat().st_size < 2**24:
            data = path.read_bytes()
            return hashlib.sha1(b"blob %d\0%b" % (len(data), data)).hexdigest()
    return None
