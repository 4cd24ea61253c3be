"""The numbers that Word shows before paragraphs, such as "3.2" or "제5조".

They are not in the text, and the converter would count each list from 1 and leave headings bare.
A rule that is cited by its number must keep it.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

MARK = "\ue000"  # comes before each number, so that a bullet beside it can be removed

_LETTERS = "abcdefghijklmnopqrstuvwxyz"
_ROMAN = [
    tens + ones
    for tens in ("", "x", "xx", "xxx")
    for ones in ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
][1:]
_SERIES = {
    "lowerLetter": _LETTERS,
    "upperLetter": _LETTERS.upper(),
    "lowerRoman": _ROMAN,
    "upperRoman": [it.upper() for it in _ROMAN],
    "ganada": "가나다라마바사아자차카타파하",
    "chosung": "ㄱㄴㄷㄹㅁㅂㅅㅇㅈㅊㅋㅌㅍㅎ",
    "decimalEnclosedCircle": "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳",
}


def write_out(body: Any, numbering: Any, styles: Any) -> None:
    """Put each number into its paragraph. The arguments are the roots of those three parts."""
    w = body.tag.removesuffix("document")
    lists = _Lists(numbering, styles, w)
    for paragraph in list(body.iter(f"{w}p")):
        deleted = paragraph.find(f"{w}pPr/{w}rPr/{w}del") is not None
        if not deleted and (label := lists.label(paragraph)):
            run, text = body.makeelement(f"{w}r"), body.makeelement(f"{w}t")
            text.text = f"{MARK}{label} "
            run.append(text)
            paragraph.insert(1, run)  # after its properties


class _Lists:
    def __init__(self, numbering: Any, styles: Any, w: str) -> None:
        self._w = w
        self._styles = {it.get(f"{w}styleId"): it for it in styles}
        self._lists = {it.get(f"{w}numId"): it for it in numbering.iter(f"{w}num")}
        self._kinds = {it.get(f"{w}abstractNumId"): it for it in numbering.iter(f"{w}abstractNum")}
        # Lists of one kind count on from each other, unless one says where it starts.
        self._counts: dict[str | None, dict[int, int]] = defaultdict(dict)
        self._begun: set[tuple[str | None, int]] = set()

    def label(self, paragraph: Any) -> str | None:
        """Also counts the paragraph."""
        owners = list(self._inherited(paragraph))
        id, depth = (self._first(owners, f"pPr/numPr/{it}") for it in ("numId", "ilvl"))
        if (own := self._lists.get(id)) is None:
            return None
        level, counts = int(depth or 0), self._counts[self._first([own], "abstractNumId")]
        restart = self._first(self._at(own, "lvlOverride", level), "startOverride")
        if restart and (id, level) not in self._begun:
            counts[level] = int(restart)
        else:
            counts[level] = counts[level] + 1 if level in counts else self._start(own, level)
        self._begun.add((id, level))
        for deeper in [it for it in counts if it > level]:
            del counts[deeper]
        if self._setting(own, level, "numFmt") == "bullet":
            return None

        def number(found: re.Match[str]) -> str:
            at = int(found[1]) - 1
            count = counts.get(at, self._start(own, at))
            series = _SERIES.get(self._setting(own, at, "numFmt") or "", "")
            return series[count - 1] if 0 < count <= len(series) else str(count)

        return re.sub(r"%(\d)", number, self._setting(own, level, "lvlText") or "").strip()

    def _inherited(self, paragraph: Any) -> Iterator[Any]:
        yield paragraph
        name = self._first([paragraph], "pPr/pStyle")
        for _ in range(10):  # styles may be based on each other in a circle
            if name is None or (style := self._styles.get(name)) is None:
                return
            yield style
            name = self._first([style], "basedOn")

    def _start(self, own: Any, level: int) -> int:
        return int(self._setting(own, level, "start") or 0)

    def _setting(self, own: Any, level: int, name: str) -> str | None:
        kind = self._kinds.get(self._first([own], "abstractNumId"))
        usual = [] if kind is None else self._at(kind, "lvl", level)
        return self._first([*self._at(own, "lvl", level), *usual], name)

    def _at(self, parent: Any, tag: str, level: int) -> list[Any]:
        return [it for it in parent.iter(self._w + tag) if it.get(f"{self._w}ilvl") == str(level)]

    def _first(self, owners: list[Any], path: str) -> str | None:
        full = "/".join(self._w + it for it in path.split("/"))
        found = (owner.find(full) for owner in owners)
        return next((str(it.get(f"{self._w}val")) for it in found if it is not None), None)
