"""WebFetch with `find`: only the passages that an agent looks for."""

import random

import pytest
from support.messages_api import MessagesApi, Reply, tool
from support.pipelines import calls, write
from support.web_server import WebServer

import tallyrun
from tallyrun.engine.limits.guard import Guard
from tallyrun.library.citations.evidence import Evidence
from tallyrun.runtimes.tools import web
from tallyrun.runtimes.tools.page_passages import GAP, ROOM, passages_about

FILLER = "Our teams work with customers in many countries on their plans. " * 8
FACT = "The Team plan is priced at twelve dollars a seat."
CAVEAT = "That is before tax. " * 20
PAGE = "\n\n".join(["# Prices in 2031", *[FILLER] * 120, FILLER + FACT, CAVEAT, *[FILLER] * 20])


def test_a_fact_far_down_comes_with_the_title_and_its_caveat():
    found = passages_about(PAGE, "team plan pricing per seat")
    assert all(it in found for it in ("# Prices in 2031", FACT, CAVEAT.strip(), "only a part"))
    assert len(found) < ROOM + 400


def test_a_passage_comes_under_the_heading_of_its_section():
    parts = ["# Prices", FILLER, "## 2030", *[FILLER] * 9, "## 2031", *[FILLER] * 9, FACT]
    found = passages_about("\n\n".join([*parts, *[FILLER] * 9, "## 2032"]), "seat")
    assert found.index("## 2031\n" + GAP) < found.index(FACT)
    assert "## 2032" not in found


@pytest.mark.parametrize("wanted", ["giraffe", "the", " ", "가격"])
def test_without_a_match_nothing_is_left_out(wanted):
    assert passages_about(PAGE, wanted) == PAGE


@pytest.mark.parametrize("seed", range(10))
def test_passages_are_the_page_s_own_text_in_its_order(seed):
    chance = random.Random(seed)
    pieces = ["word ", "x" * 900, ". ", "\n", "\n\n", "요금은 ", "。", "[a](https://a.example/b) "]
    before, after = ("".join(chance.choices(pieces, k=150)) for _ in range(2))
    page, at = f"{before}\n\n월 구독료는 needle\n\n{after}", 0
    found = passages_about(page, chance.choice(["needles", "구독료"])).rpartition("\n\n[This is")[0]
    assert "구독료는" in found and "needle" in found
    for part in found.split(GAP):
        at = page.index(part, at) + len(part)


def test_quotations_are_checked_and_the_whole_page_is_not_counted(monkeypatch):
    async def allow(*_):  # the page is on loopback
        return None

    def get_page(_, real=web.get_page, **more):
        return real(f"{server.url}/p", private=True, **more)

    monkeypatch.setattr(Guard, "_objection", allow)
    monkeypatch.setattr(web, "get_page", get_page)
    with WebServer() as server, MessagesApi() as api:
        html = "".join(f"<p>{it}</p>" for it in PAGE.split("\n\n"))
        server.pages["/p"] = 200, {"Content-Type": "text/html"}, html.encode()
        url = "https://shop.example/prices"
        fetches = [Reply(tool("WebFetch", url=url, **it)) for it in ({"find": "seat"}, {}, {})]
        answers = [f'The page says: "{it}" ({url})' for it in (FACT.replace("twelve", "ten"), FACT)]
        api.script = [*fetches, *answers]
        monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
        step = {"prompt": "Price?", "tools": ["WebFetch"], "limits": {"fetches": 1}}
        step["review"] = {"checks": [{"call": "citations"}]}
        result = tallyrun.run(write("flow.yaml", {"steps": {"a": step}}), runtime="api")
    assert result.result == answers[1]
    uses = [(it["outcome"], FACT in it["result"]) for it in calls(result)[0].tools]
    assert uses == [("ok", True), ("ok", False), ("denied", False)]


@pytest.mark.parametrize(
    ("search_api", "find", "accepted"),
    [(True, "tax", True), (True, "", False), (False, "tax", False)],
    ids=["passages and a part", "passages and the page", "a summary and a part"],
)
def test_only_a_search_api_may_be_quoted_beside_a_part_of_its_page(search_api, find, accepted):
    evidence, urls = Evidence(), ["https://shop.example/prices"]
    for name, result in {"WebSearch": FACT, "WebFetch": CAVEAT}.items():
        use = {"name": name, "arguments": {"find": find}, "result": result, "outcome": "ok"}
        evidence.add_tool_result(use | {"urls": urls}, True, verbatim_search=search_api)
    assert evidence.says(evidence.quotable(urls), FACT) == accepted
