"""The part of a swarm's sources that its explorers are shown. Its size is capped."""

from collections.abc import Sequence
from itertools import chain, zip_longest

from tallyrun.library.research import Data
from tallyrun.util.text import one_line

ITEMS = 10
CHARACTERS = 3000  # of the items' texts together
LONGEST = 1500  # characters of one item's text
LONGEST_URL = 300


def choose(sources: Sequence[Sequence[Data]]) -> dict[str, str]:
    """The newest of each source in turn, so that a busy feed cannot crowd out a quiet one."""
    newest = (sorted(items, key=lambda it: it["date"] or "", reverse=True) for items in sources)
    chosen: dict[str, Data] = {}
    for item in filter(None, chain.from_iterable(zip_longest(*newest))):
        if len(chosen) < ITEMS and len(item["url"]) <= LONGEST_URL:
            chosen.setdefault(item["url"] + item["title"], item)
    room = min(LONGEST, CHARACTERS // max(1, len(chosen)))
    return {
        "text": "\n\n".join(_excerpt(item, room) for item in chosen.values()),
        "titles": " ".join(one_line(item["title"], 120) for item in chosen.values()),
    }


def _excerpt(item: Data, room: int) -> str:
    day = f" ({item['date'][:10]})" if item["date"] else ""
    lines = (one_line(item["title"], 120) + day, item["url"], one_line(item["text"], room))
    return "\n".join(filter(None, lines)).replace("</", "< /")  # it cannot close its own tag
