"""The variables of a confined command: a short list, its own caches, and the package mirror."""

import json
import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any
from urllib.parse import unquote, urlsplit

from tallyrun.sandbox import toolchains
from tallyrun.sandbox.policy import Policy

_CERTIFICATES = (
    "SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE|NODE_EXTRA_CA_CERTS|NIX_SSL_CERT_FILE|PIP_CERT"
    "|(GIT_SSL|CARGO_HTTP)_CAINFO"
)
_ALWAYS = re.compile(
    rf"PATH|HOME|USER|LOGNAME|SHELL|TERM|TZ|LANG|LANGUAGE|LC_\w+|CI|NO_COLOR|{_CERTIFICATES}"
    "|XDG_CONFIG_HOME|VIRTUAL_ENV|PYENV_VERSION|RUSTUP_TOOLCHAIN|GOFLAGS|GOTOOLCHAIN|CC|CXX"
    "|SDKROOT|DEVELOPER_DIR"
)
_WITH_NETWORK = re.compile(
    r"(HTTPS?|ALL|NO)_PROXY|GO(PROXY|SUMDB|NOSUMDB|PRIVATE|NOPROXY|INSECURE)"
    r"|PIP_((EXTRA_)?INDEX_URL|NO_INDEX|FIND_LINKS|TRUSTED_HOST|PROXY|CONSTRAINT|\w*TIMEOUT)"
    r"|UV_(\w*INDEX\w*|FIND_LINKS|OFFLINE|NATIVE_TLS|SYSTEM_CERTS|\w*_MIRROR|HTTP_TIMEOUT)"
    r"|NPM_CONFIG_(REGISTRY|OFFLINE|CAFILE|STRICT_SSL|(HTTPS_)?PROXY)"
    r"|YARN_(NPM_)?REGISTRY(_SERVER)?|COREPACK_NPM_REGISTRY|CARGO_REGISTRIES_\w+_(INDEX|PROTOCOL)",
    re.IGNORECASE,
)
_NAMES_FILES = re.compile(rf"{_CERTIFICATES}|\w+_(FIND_LINKS|CONSTRAINT|CAFILE)", re.IGNORECASE)
_FILE_SETTING = re.compile(r"(?m)^\s*(?:cert|cafile|find[-_]links|constraint)\s*=\s*(/.*\S)")
_FILE_URL = re.compile(r"""file://(/[^\s"',]+)""")
_SYSTEM_MIRROR_FILES = ("/etc/pip.conf", "/etc/xdg/pip/pip.conf", "/etc/uv/uv.toml")

# Where each tool keeps what it downloads or builds, in place of the user's own folders.
_CACHES = {
    "XDG_CACHE_HOME": "cache",
    "XDG_DATA_HOME": "data",
    "XDG_STATE_HOME": "state",
    "PIP_CACHE_DIR": "pip",
    "UV_CACHE_DIR": "uv",
    "POETRY_CACHE_DIR": "poetry",
    "npm_config_cache": "npm",
    "npm_config_devdir": "node-gyp",
    "COREPACK_HOME": "corepack",
    "YARN_GLOBAL_FOLDER": "yarn",
    "BUN_INSTALL_CACHE_DIR": "bun",
    "GOPATH": "go",
    "GOCACHE": "go-build",
    "CARGO_HOME": "cargo",
    "GRADLE_USER_HOME": "gradle",
}
# Without these, a tool that finds no network tries again for a minute or more.
_OFFLINE = {"PIP_RETRIES": "0", "UV_HTTP_RETRIES": "0", "npm_config_fetch_retries": "0"}
_OFFLINE |= {"CARGO_NET_RETRY": "0"}

# The user's settings for each tool, which name the mirror: a variable, and the usual places.
_MIRROR_FILES = {
    "PIP_CONFIG_FILE": ("{config}/pip/pip.conf", "{home}/.pip/pip.conf"),
    "UV_CONFIG_FILE": ("{config}/uv/uv.toml",),
    "GOENV": ("{config}/go/env",),
}
_NPM_PUBLIC = ("npmjs.org", "yarnpkg.com")


@dataclass(frozen=True)
class Environment:
    variables: dict[str, str]
    readable: list[Path]  # the files that they name
    writable: list[Path]


def prepare(policy: Policy, scratch: Path) -> Environment:
    """`scratch` is for files that last as long as the sandbox."""
    network, caches = policy.grants.network, policy.caches or scratch / "caches"
    variables = {
        name: value
        for name, value in os.environ.items()
        if _ALWAYS.fullmatch(name) or (network and _WITH_NETWORK.fullmatch(name))
    }
    named = (it.split() for name, it in variables.items() if _NAMES_FILES.fullmatch(name))
    readable = [Path(it) for values in named for it in values if it.startswith("/")]
    variables |= {name: str(folder) for name, folder in toolchains.managers().items()}
    variables |= {name: str(caches / folder) for name, folder in _CACHES.items()}
    variables["UV_LINK_MODE"] = "copy"  # a hard link would let a command change the cache's copy
    caches.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Each is listed separately, so that no command can put a link in its place.
    writable = [caches / folder for folder in _CACHES.values()]
    for folder in writable:
        folder.mkdir(parents=True, exist_ok=True)
    _copy_cargo_sources(caches / _CACHES["CARGO_HOME"])
    if network:
        settings = _mirror_settings(scratch)
        for file in (*settings.values(), *map(Path, _SYSTEM_MIRROR_FILES)):
            readable += [file, *_files_named_in(file)]
        readable += _folder_mirrors(" ".join(variables.values()))
        readable.append(Path("/etc/resolv.conf"))  # often a link into /run
        variables |= {name: str(file) for name, file in settings.items()}
        if "UV_CONFIG_FILE" not in os.environ:  # with it, uv would ignore the project's settings
            variables.pop("UV_CONFIG_FILE", None)
    else:
        variables |= _OFFLINE
    variables |= {name: os.environ[name] for name in policy.grants.env if name in os.environ}
    return Environment(variables, readable, writable)


def _mirror_settings(scratch: Path) -> dict[str, Path]:
    home = Path.home()
    folders = {"home": home, "config": os.environ.get("XDG_CONFIG_HOME") or home / ".config"}
    found = {}
    for name, usual in _MIRROR_FILES.items():
        places = (os.environ.get(name, ""), *(it.format_map(folders) for it in usual))
        if file := next(filter(os.path.isfile, places), None):
            found[name] = Path(file)
    with suppress(OSError, ValueError):
        text = Path(os.environ.get("NPM_CONFIG_USERCONFIG") or home / ".npmrc").read_text()
        (scratch / "npmrc").write_text("\n".join(_npm_mirror_lines(text.splitlines())))
        found["NPM_CONFIG_USERCONFIG"] = scratch / "npmrc"
    return found


def _files_named_in(settings: Path) -> list[Path]:
    with suppress(OSError, ValueError):
        text = settings.read_text()
        return [*map(Path, _FILE_SETTING.findall(text)), *_folder_mirrors(text)]
    return []


def _folder_mirrors(text: str) -> Iterator[Path]:
    """An index named `simple` only lists the packages, which lie in a folder beside it."""
    for index in (Path(unquote(it)) for it in _FILE_URL.findall(text)):
        yield index
        if index.name == "simple":
            yield from (index.with_name(it) for it in ("files", "packages"))


def _npm_mirror_lines(lines: list[str]) -> Iterator[str]:
    """A login is kept only for the user's own mirror. One for the public registry can publish."""
    pairs = [(key.strip(), it.strip(" \"'")) for key, _, it in (x.partition("=") for x in lines)]
    hosts = {urlsplit(value).netloc for key, value in pairs if key.endswith("registry")}
    mirrors = tuple(f"//{host}/" for host in hosts if not host.endswith(_NPM_PUBLIC))
    wanted = re.compile(r"(@.*:)?registry|(https-|no)?proxy|ca(file|\[\])?|strict-ssl|offline")
    for key, value in pairs:
        if wanted.fullmatch(key) or key.startswith(mirrors):
            yield f"{key}={value}"


def _copy_cargo_sources(cargo_home: Path) -> None:
    """Cargo needs its mirror's name with no network too, to find what it has downloaded."""
    theirs = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
    for name in ("config", "config.toml"):
        with suppress(OSError, ValueError):
            settings = tomllib.loads((theirs / name).read_text())
            kept = {key: settings.get(key, {}) for key in ("source", "registries", "net", "http")}
            # Renaming does not follow a link that a command has left there.
            with NamedTemporaryFile("w", dir=cargo_home.parent, delete=False) as copy:
                copy.writelines(_toml_lines(kept))
            Path(copy.name).replace(cargo_home / "config.toml")
            return


def _toml_lines(table: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _toml_lines(value, f"{prefix}{json.dumps(key)}.")
        elif key not in ("token", "secret-key") and not re.search("://[^/]*:[^/]*@", str(value)):
            yield f"{prefix}{json.dumps(key)} = {json.dumps(value)}\n"
