"""What a timer runs: a short script that sets the variables that ticks need, and no secret."""

import os
import re
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path

from tallyrun.errors import UsageError
from tallyrun.runtimes.api.providers import PROVIDERS
from tallyrun.util.secrets import is_credential, is_withheld

_PLAIN = re.compile(
    r"PATH|PYTHONPATH|LANG|TZ|XDG_(CONFIG|DATA|CACHE)_HOME|HF_HOME|HF_HUB_OFFLINE|SSL_CERT_FILE"
    r"|NODE_EXTRA_CA_CERTS|CLAUDE_(BIN|CONFIG_DIR)|AWS_(PROFILE|REGION)|CLOUD_ML_REGION"
    r"|CODEX_HOME|GOOGLE_CLOUD_(PROJECT|LOCATION)|GOOGLE_GENAI_USE_VERTEXAI"
    r"|CLAUDE_CODE_(USE_(ANTHROPIC_AWS|BEDROCK|VERTEX|FOUNDRY|MANTLE)|DISABLE_NONESSENTIAL_TRAFFIC)"
    r"|ANTHROPIC_(VERTEX_PROJECT|AWS_WORKSPACE)_ID|DISABLE_(TELEMETRY|ERROR_REPORTING)"
    r"|(?i:NO_PROXY)"
)
_ADDRESS = re.compile(
    "|".join([*(it.url_variable for it in PROVIDERS.values()), "(?i:HTTPS?_PROXY)"])
)
_SETTING = re.compile(r"TALLYRUN_\w+", re.ASCII)


def carried(home: Path, own: Mapping[str, str]) -> dict[str, str]:
    """The variables of this shell that the timer gets in addition to its `own`.

    Raises UsageError for one that decides where data goes, but that may hold a secret.
    """
    kept = {}
    for name, value in os.environ.items():
        setting, address = _SETTING.fullmatch(name), _ADDRESS.fullmatch(name)
        secret = is_withheld(name) or is_credential(name)
        if (setting and secret) or (address and re.search("[@?]", value)):
            if value and own.get(name) != value:
                raise UsageError(
                    f"{name} may hold a secret, so it is not written into a timer, and the timer "
                    "would run without it. Move it to your settings file, or give it to the "
                    "timer yourself (docs/schedules.md)."
                )
        elif setting or address or _PLAIN.fullmatch(name):
            kept[name] = value
    # A relative folder would mean whichever project a run happens to be in.
    folders = kept.get("PATH", os.defpath).split(os.pathsep)
    kept["PATH"] = os.pathsep.join(each for each in folders if each.startswith("/"))
    return kept | {"TALLYRUN_HOME": str(home)}


def script(variables: Mapping[str, str]) -> str:
    """Runs tallyrun with the script's own arguments."""
    exports = (f"export {name}={shlex.quote(value)}" for name, value in sorted(variables.items()))
    lines = [
        "#!/bin/sh",
        "# Written by `tallyrun schedule install`, which replaces it.",
        *exports,
        f'exec {shlex.quote(sys.executable)} -P -m tallyrun "$@"',
    ]
    return "\n".join(lines) + "\n"
