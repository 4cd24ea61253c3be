"""What reusing recent searches saves, and what WebFetch's `find` leaves of a page.

scripts/isolated python -m bench.dollars_search
"""

import random
import re
from dataclasses import dataclass
from pathlib import Path

from support.billing import text_tokens

from bench import dollars_lecture as lecture
from bench.dollars_stage import Levers, stage
from tallyrun.runtimes.tools.execute import MAX_RESULT
from tallyrun.runtimes.tools.page_passages import ROOM, passages_about

QUESTIONS = 20  # for each page
KEYWORDS = 3


@dataclass(frozen=True)
class Rewording(lecture.Agents):
    """Of each researcher's searches, only so many are worded as in the first run."""

    repeats: int

    def research(self, request):
        searches, *rest = super().research(request)
        for search in searches[self.repeats :]:
            search["input"]["query"] += f" reworded {self.repeats}"
        return [searches, *rest]


def repeated_lectures():
    """The prompt cache is left to expire between the runs, so that only the searches differ."""
    agents = lecture.Agents(edits=True)
    with stage(lambda request: agents(request)) as here:

        def run():
            here.api.clock.advance(600)
            return here.tallyrun("lecture", lecture.REQUEST, routed=True, levers=Levers("api"))

        first = run()["cost_usd"]
        for repeats in (1, lecture.SEARCHES):
            agents = Rewording(edits=True, repeats=repeats)
            usd = run()["cost_usd"]
            share = repeats / lecture.SEARCHES
            print(
                f"{share:.0%} of searches repeated: ${first:.3f} / ${usd:.3f} = {first / usd:.2f}x"
            )


def passages():
    """This manual's long pages stand for the web. Each question is a few words of one sentence."""
    chance, found, asked, whole, part = random.Random(0), 0, 0, 0, 0
    pages = [it.read_text() for it in sorted(Path(__file__).parents[1].glob("docs/*.md"))]
    pages = [it for it in pages if len(it) > ROOM]
    for page in pages:
        sentences = re.findall(r"(?<=\. )[A-Z](?:[a-z,]* ){8,}[a-z]+\.", page)
        for sentence in chance.sample(sentences, min(QUESTIONS, len(sentences))):
            words = re.findall(r"[a-z]{4,}", sentence)
            given = passages_about(page, " ".join(chance.sample(words, min(KEYWORDS, len(words)))))
            asked, found = asked + 1, found + (sentence in given)
            whole, part = whole + text_tokens(page[:MAX_RESULT]), part + text_tokens(given)
    print(
        f"{len(pages)} pages: `find` gave {part / asked:,.0f} tokens in place of "
        f"{whole / asked:,.0f}, and held the wanted sentence {found} times of {asked}"
    )


def main():
    passages()
    repeated_lectures()


if __name__ == "__main__":
    main()
