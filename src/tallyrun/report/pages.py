"""The templates behind report.html and the server. Every value is escaped unless marked here."""

import base64
import hashlib
import json
import re
from contextlib import suppress
from datetime import datetime
from functools import cache
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

from jinja2 import Environment, FileSystemBytecodeCache, FileSystemLoader, StrictUndefined
from jinja2.bccache import Bucket
from markupsafe import Markup

from tallyrun.definition.templates.text import outline
from tallyrun.report import wording
from tallyrun.report.run_view import RunView
from tallyrun.store.database import Store
from tallyrun.util.text import counted, one_line, printable, trim

TEMPLATES = Path(__file__).with_name("templates")
MOST_TEXT = 200_000  # characters of one text on a page; the run's folder has all of it
_MAX_MARKDOWN = 100_000  # characters; a longer text is shown as it is, which is far quicker
_PLAIN_LINE = re.compile(r"[^\W\d_](?:[^\W_]|[ ,.;?!'\"%$()-])*")


class _Compiled(FileSystemBytecodeCache):
    """Caches compiled templates, which dominate a small report's time. Errors are ignored."""

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError, EOFError, UnpicklingError):
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            Path(self.directory).mkdir(mode=0o700, exist_ok=True)
            super().dump_bytecode(bucket)


def report(store: Store, view: RunView) -> str:
    templates = _for_reports()
    templates.bytecode_cache = _Compiled(str(store.home / "compiled"))
    return templates.get_template("report.html").render(view=view)


@cache
def _for_reports() -> Environment:
    return environment()


def environment(*more: Path) -> Environment:
    """The shared templates and style sheet, and those in `more`."""
    made = Environment(
        loader=FileSystemLoader([TEMPLATES, *more]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    sheets = (sheet for folder in (TEMPLATES, *more) for sheet in sorted(folder.glob("*.css")))
    style = "".join(sheet.read_text(encoding="utf-8") for sheet in sheets)
    policy = f"default-src 'none'; style-src {permit(style)}; img-src data:; base-uri 'none'"
    made.globals.update(style=Markup(style), policy=policy, most_text=MOST_TEXT, live=False)
    made.filters.update(
        dollars=wording.cents,
        duration=wording.duration,
        remark=wording.remark,
        gist=wording.gist,
        trim_middle=trim,
        one_line=one_line,
        outline=outline,
        markdown=_markdown,
        moment=_moment,
        share=lambda part, whole: f"{min(100, 100 * part / whole) if whole else 0:.2f}%",
        counted=counted,
        json=_json,
    )
    return made


def permit(inline: str) -> str:
    """The Content-Security-Policy hash that allows one inline style sheet or script."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(inline.encode()).digest()).decode()}'"


def _markdown(text: str) -> Markup:
    if len(text) > _MAX_MARKDOWN:
        return Markup("<pre>{}</pre>").format(printable(text))
    if _PLAIN_LINE.fullmatch(text):  # avoids the slow import
        return Markup("<p>{}</p>").format(text)
    from tallyrun.documents.markup import inert_html

    # The policy forbids style attributes, which the parser uses to align table columns.
    return Markup(re.sub(r'(<t[hd]) style="text-align:', r'\1 class="', inert_html(text)))


def _moment(seconds: float, form: str = "%Y-%m-%d %H:%M %Z") -> str:
    return datetime.fromtimestamp(seconds).astimezone().strftime(form)


def _json(value: Any, indent: int | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, indent=indent)
