"""Text is stored and shown once, however many calls share it."""

import random
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st
from support.pipelines import calls, run

from tallyrun.service.history import open_store
from tallyrun.store import texts
from tallyrun.util import chunks

TEXTS = st.builds(
    lambda start, part, times: start + part * times,
    st.sampled_from(["", "\0chunks:", "\0chunks:abc123"]),
    st.text(st.sampled_from('ab.,\n\r\0"\\한\ud83d '), max_size=40),
    st.integers(0, 900),
)


def prose(size, separator="\n"):
    chance, lines = random.Random(1), []
    for _ in range(size // 50):
        lines.append(f"Rule {chance.getrandbits(160):040x} ok.")
    return separator.join(lines)


def test_any_text_comes_back_whole(either):
    with open_store() as store:

        @settings(max_examples=40)
        @given(TEXTS, TEXTS)
        def check(first, second):
            data = {"a": [first, 1, None], "b": {"c": second + first}}
            with store.transaction(synced=False) as db:
                assert texts.unpack(db, "run", texts.pack(db, "run", data)) == data

        check()


def test_a_passage_shares_its_chunks_wherever_it_stands():
    for shared in (prose(200_000), prose(200_000, " ")):
        first, second = (chunks.split(f"{it} {shared} {it}") for it in ("One", "Another one"))
        assert sum(len(it) for it in second if it not in first) < 20_000


def test_a_long_prompt_over_many_items_takes_its_room_once():
    rules, items = prose(200_000), 30
    step = {
        "for_each": list(range(items)),
        "prompt": "Item {{ item }}\n{{ rules }}\nDo {{ item }}.",
    }
    pipeline = {"inputs": {"rules": {}}, "steps": {"each": step}}
    result = run(pipeline, {"each*": "Done."}, {"rules": rules})
    assert calls(result, "each[7]")[0].prompt == f"Item 7\n{rules}\nDo 7."
    transcripts = [it.read_text() for it in Path(result.folder, "transcripts").iterdir()]
    report = Path(result.folder, "report.html").read_text()
    middle = rules.splitlines()[2000]
    assert sum(middle in it for it in transcripts) == 1
    assert all(f"Item {n}\n" in report for n in range(items))
    with open_store() as store, store.transaction() as db:
        stored = sum(len(it.text) for it in db.execute(texts.texts.select()))
    assert max(stored, sum(map(len, transcripts)), len(report)) < items * len(rules) / 6
