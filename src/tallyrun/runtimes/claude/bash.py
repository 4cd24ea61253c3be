"""Which commands a step's Bash patterns allow.

The CLI checks patterns too, but it also allows whatever it takes for read-only, such as `cat`.
"""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

# Only what can be read without running a shell: no expansion, redirection, grouping or comment.
_WORD = r"""(?:'[^']*'|"(?:[^"\\$`]|\\.)*+"|\\[^\n]|[^\s;&|<>()$`'"\\#])++"""
_TOKEN = re.compile(rf"[ \t]*(?:2>&1(?![^\s;&|])|(?P<join>&&|\|\||[;|\n])|(?P<word>{_WORD}))")


class Commands:
    def __init__(self, tools: Iterable[str]) -> None:
        self.rules = [tool for tool in tools if tool.partition("(")[0] == "Bash"]
        self._patterns = [_pattern(rule) for rule in self.rules]
        self.unlimited = "*" in self._patterns or " *" in self._patterns

    def refusal(self, command: str) -> str | None:
        """None if each part of the command line matches a pattern."""
        if self.unlimited:
            return None
        parts = _parts(command)
        if parts and all(any(_matches(part, each) for each in self._patterns) for part in parts):
            return None
        return (
            f"Refused. You may run only: {', '.join(self.rules)}. Use no other command, and no "
            "variables, substitutions or redirections."
        )


def _pattern(rule: str) -> str:
    """`Bash(git log:*)` is the older way to write `Bash(git log *)`."""
    return re.sub(r":\*$", " *", " ".join(rule[len("Bash(") : -1].split())) or "*"


def _matches(command: str, pattern: str) -> bool:
    literal = re.sub(r"[?[]", r"[\g<0>]", pattern)  # only * is special
    return fnmatchcase(command, literal) or command == pattern.removesuffix(" *")


def _parts(line: str) -> list[str]:
    """The simple commands in a line. None at all if it holds anything else."""
    line, at = line.strip(" \t\n"), 0
    commands: list[list[str]] = [[]]
    while at < len(line):
        token = _TOKEN.match(line, at)
        if not token:
            return []
        if token["join"]:
            commands.append([])
        elif token["word"]:
            commands[-1].append(token["word"])
        at = token.end()
    return [" ".join(words) for words in commands if words]
