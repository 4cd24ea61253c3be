"""Commands that a project has written down: in a Makefile, for its agents, or for its CI."""

import re
from collections.abc import Iterator

from tallyrun.library.coding.commands import shell
from tallyrun.library.coding.commands.model import Source, entries, table

_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_RULE = re.compile(r"^(\w[\w ./-]*)::?(?!=)([^\n#]*).*\n((?:\t.*\n|\n|#.*\n)*)", re.MULTILINE)
_NOTES = ("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md")
_CI_FILE = re.compile(r"\.github/workflows/[^/]+\.ya?ml|\.gitlab-ci\.yml|\.circleci/config\.yml")
_CI_KEYS = ("run", "script", "command")
# A variable, a placeholder or one test's name: it would not do the same here.
_PARTICULAR = re.compile(
    r"[$<>]|::|\.\.\.(?<!/\.\.\.)|path/to| -k | -t | -run |--target|--update| -u\b"
)


def recipes(source: Source) -> dict[str, str]:
    """Each of a Makefile's targets, with what it runs, as far as that shows without running it."""
    text = next(filter(None, map(source.text, _MAKEFILES)), "").replace("\\\n", " ") + "\n"
    variables = dict(re.findall(r"(?m)^(\w+) *[:?]?= *(.*)$", text)) | {"MAKE": "make"}
    found: dict[str, str] = {}
    for targets, needs, recipe in _RULE.findall(text):
        lines = [f"make {it}" for it in needs.split()]
        lines += [it.lstrip("\t@+- ") for it in recipe.splitlines() if it.startswith("\t")]
        filled = re.sub(r"\$[({](\w+)[)}]", lambda it: variables.get(it[1], ""), "\n".join(lines))
        found |= dict.fromkeys(targets.split(), filled)
    return found


def lines(source: Source) -> list[str]:
    """Those of the agents' instructions first, and the shortest of a file first."""
    found = []
    for name in _NOTES:
        text = source.text(name)
        blocks = "".join(re.findall(r"(?ms)^ *```\w*\n(.*?)^ *```", text)).splitlines()
        found += sorted([*blocks, *re.findall(r"`([^`\n]+ [^`\n]+)`", text)], key=len)
    for name in filter(_CI_FILE.fullmatch, source.files):
        found += sorted(_ci_lines(source.yaml(name), set()), key=len)
    plain = (re.sub(r"^\$ |\s+#.*", "", it.strip()) for it in found)
    whole = (it for it in plain if len(it) < 300 and not it.endswith("\\"))
    return [shell.bare(it) for it in dict.fromkeys(whole) if not _PARTICULAR.search(it)]


def _ci_lines(node: object, seen: set[int]) -> Iterator[str]:
    if id(node) in seen:  # YAML can name one node many times, or inside itself
        return
    seen.add(id(node))
    if isinstance(node, dict) and "working-directory" not in node:
        scripts = (it for key in _CI_KEYS for it in entries(node.get(key)) if isinstance(it, str))
        yield from (line for it in scripts for line in it.replace("\\\n", " ").splitlines())
    for inner in node if isinstance(node, list) else table(node).values():
        yield from _ci_lines(inner, seen)
