"""The sandbox on macOS: a Seatbelt profile that denies all that it does not allow."""

from pathlib import Path

from tallyrun.sandbox.files import Access, View

OWN_ERROR = "sandbox-exec: "

_PROGRAM = "/usr/bin/sandbox-exec"
_BASE = """(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read-metadata ipc-posix-sem ipc-posix-shm)
(allow pseudo-tty)
(allow signal process-info* (target same-sandbox))
(allow file-read* (literal "/"))
(allow file-read* file-write-data file-ioctl
  (regex #"^/dev/(null|zero|u?random|ptmx|fd/[0-9]+|dtracehelper)$"))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo" "com.apple.bsd.dirhelper"))
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))"""
_NETWORK = """(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow system-socket)
(allow mach-lookup (global-name "com.apple.trustd.agent" "com.apple.networkd"
  "com.apple.SystemConfiguration.configd" "com.apple.SystemConfiguration.DNSConfiguration"))"""
_RULES = {
    Access.NONE: "(deny file-read-data file-write* {0})",
    Access.READ: "(allow file-read* file-read-data file-map-executable {0}) (deny file-write* {0})",
    Access.WRITE: "(allow file-read* file-read-data file-map-executable file-write* {0})",
}


def problem() -> str | None:
    return None if Path(_PROGRAM).exists() else f"This macOS has no {_PROGRAM}."


def temporary(view: View) -> str:
    return str(view.temporary)


def command(view: View, network: bool) -> list[str]:
    """The arguments to put before a command. The last rule that matches a path applies."""
    # Seatbelt cannot show one file in place of another, so it hides that file.
    rules = view.rules | {view.temporary: Access.WRITE} | dict.fromkeys(view.replaced, Access.NONE)
    lines = [_BASE, _NETWORK] if network else [_BASE]
    parameters = []  # so that no path has to be quoted
    for number, (path, access) in enumerate(rules.items()):
        lines.append(_RULES[access].format(f'(subpath (param "P{number}"))'))
        parameters.append(f"-DP{number}={path}")
        if access is not Access.WRITE:  # renaming a folder above it would free it from its rule
            for level, folder in enumerate(path.parents):
                if view.access(folder) is Access.WRITE:
                    lines.append(f'(deny file-write-unlink (literal (param "P{number}_{level}")))')
                    parameters.append(f"-DP{number}_{level}={folder}")
    return [_PROGRAM, "-p", "\n".join(lines), *parameters, "--"]
