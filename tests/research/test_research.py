"""One swarm's run, on the script runtime."""

import json
from pathlib import Path

import pytest
from support.pipelines import calls, command, outcomes, resume, write
from support.smtp_server import SmtpServer, body
from support.swarms import SEARCHED, answers, feed, point, report, swarm, synthesis
from support.web_server import WebServer

import tallyrun
from tallyrun.library.research import checks, excerpts
from tallyrun.library.research.swarm_file import load

STORY = "https://news.example/story"
BROKEN = {"$error": "The model is down."}


@pytest.fixture(autouse=True)
def web(loopback_sources):
    story = ("Seats", STORY, "The new plan costs $12 a seat and has no minimum term.")
    with WebServer({"/feed": feed(story)}) as server:
        swarm("seats", f"{server.url}/feed")
        yield server


def research(topic="seats", date="2026-03-02", **changes):
    script = write("answers.yaml", answers(**changes))
    return tallyrun.run("research", {"topic": topic}, script=script, date=date, for_real=True)


def prompts(result, path):
    return [it.prompt for it in calls(result, f"swarm/{path}")]


def test_a_brief_has_a_judgement_sources_and_labelled_speculation():
    result = research()
    named = f"Swarm file: {Path.cwd()}/swarms/seats.yaml"
    assert (result.outcome, result.notes) == ("complete", [named])
    brief = (result.folder / "briefs/seats.md").read_text()
    assert brief == result.result
    assert "## What to do\n\n- Start a trial. [1]" in brief
    assert "## What is new\n\n- *Speculation:* A rival may follow. [2]" in brief
    assert "contradict" not in brief
    assert f"1. Acme cut a seat to $12 a month. ([vendor.example]({SEARCHED}))" in brief
    assert "3. *Speculation:* Nobody may count seats in five years. (no source)" in brief
    assert [it.model for it in calls(result)] == ["haiku", "haiku", "haiku", "sonnet"]
    assert all(STORY in it.prompt for it in calls(result)[:3])
    assert f"a month. (source: {SEARCHED})" in prompts(result, "synthesis")[0]
    assert "*Partly speculation:* Cheap seats make a trial" in brief


@pytest.mark.parametrize("topic", ["SEATS", "all about  seats", "swarms/seats.yaml"])
def test_a_swarm_is_found_by_name_topic_or_path(topic):
    assert research(topic).result.startswith("# All about seats\n")


def test_any_other_topic_gets_the_general_swarm_and_fetches_nothing(web):
    result = research("../김치 {{ x }}")
    assert result.outcome == "complete" and web.seen == []
    assert (result.folder / "briefs/김치-x.md").read_text().startswith("# ../김치 {{ x }}\n")


def test_a_broken_file_is_reported_rather_than_passed_over():
    write("swarms/seats.yaml", "topic: All about seats\nexplorers: []\n")
    result = research("All about seats")
    assert result.outcome == "failed" and calls(result) == []
    assert "seats.yaml:2: A swarm has 2 to 8 explorers, not 0." in result.notes[0]


def test_two_of_three_are_enough_and_a_resume_adds_the_third():
    result = research(second=BROKEN)
    assert result.outcome == "degraded"
    assert "> The Wild Card is missing: The model is down." in result.result
    again = resume(answers())
    assert again.outcome == "complete" and "missing" not in again.result
    assert len(prompts(again, "explore[0]")) == 1
    assert prompts(again, "synthesis")[-1].count("Acme cut") == 1  # not as an earlier finding too


def test_when_no_explorer_reports_there_is_no_synthesis_and_it_says_why():
    fragment = report(("Seats could be traded like", ""))
    result = research(first=fragment, second=fragment, third="")
    assert result.outcome == "failed"
    assert prompts(result, "synthesis") == []
    assert "> There is no synthesis: none of 3 explorers reported." in result.result
    assert "The Futurist is missing" in result.result and "Nothing new" not in result.result


def test_a_summary_may_rest_on_the_one_explorer_who_has_facts():
    result = research(synthesis=synthesis(summary=point("Seats are cheap enough to try.", 1)))
    assert (
        result.outcome == "complete" and "\n\nSeats are cheap enough to try. [1]" in result.result
    )


def test_one_explorers_findings_are_enough_when_the_others_found_nothing():
    alone = synthesis(summary=point("Seats are cheap enough to try.", 1), agreements=[], new=[])
    result = research(second=report(), third=report(), synthesis=alone)
    assert result.outcome == "complete" and result.result.count("Nothing new.") == 2


def test_the_brief_is_mailed_on_request():
    with SmtpServer() as server:
        server.configure()
        research()
        script = write("answers.yaml", answers())
        tallyrun.run("research", {"topic": "seats", "mail": True}, script=script, for_real=True)
    [mail] = server.messages
    assert mail["subject"].endswith(": seats") and "Acme cut a seat" in body(mail, "html")


def test_a_lone_explorers_work_is_kept():
    result = research(second=BROKEN, third=BROKEN)
    assert result.outcome == "failed"
    assert "only 1 of 3 explorers reported" in result.result and "Acme cut" in result.result


def test_research_that_used_no_tool_is_marked_ungrounded():
    result = research(first=report(("The plan is new this week.", ""), searched=None))
    assert result.outcome == "degraded"
    assert "> The Pragmatist: ungrounded" in result.result


def test_an_invented_url_is_reworked_then_marked_and_never_remembered():
    result = research(first=report(("Acme is free from today.", "https://acme.example/free")))
    assert result.outcome == "degraded"
    assert "returned https://acme.example/free" in prompts(result, "explore[0]")[1]
    marked = (
        "1. *Unverified:* Acme is free from today. `https://acme.example/free` (unverified link)"
    )
    assert marked in result.result
    assert "- *Unverified:* Start a trial." in result.result
    assert "1. Unverified: Acme is free" in prompts(result, "synthesis")[0]
    assert not any("is free" in it.prompt for it in calls(research(date="2026-03-03")))


def test_a_false_quotation_is_reworked():
    false, true = (f'It "costs ${n} a seat and has no minimum".' for n in (2, 12))
    result = research(first=[report((false, STORY)), report((true, STORY))])
    assert result.outcome == "complete" and true in result.result


def test_a_stapled_synthesis_is_sent_back_and_never_printed():
    stapled = point("Acme cut a seat to $12 a month. Seats could be traded like tickets.", 1, 2)
    result = research(synthesis=synthesis(summary=stapled))
    assert result.outcome == "degraded" and "staples" in prompts(result, "synthesis")[2]
    assert "> The synthesis: part of it failed a check" in result.result
    assert "The summary was rejected." in result.result and stapled["text"] not in result.result
    assert "- Start a trial. [1]" in result.result


def test_a_failed_synthesis_fails_the_run_and_keeps_the_findings():
    result = research(synthesis=BROKEN)
    assert result.outcome == "failed" and "1. Acme cut" in result.result
    assert "> There is no synthesis: The model is down." in result.result


FINDINGS = [
    {
        "role": "Pragmatist",
        "text": "에이크미는 좌석 가격을 월 12달러로 내렸고 최소 약정 기간도 없앴다고 밝혔습니다.",
    },
    {"role": "Futurist", "text": "Nobody may count seats in five years."},
]


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({}, None),
        ({"summary": point("The Pragmatist is hopeful. The Futurist is not.", 1, 2)}, "staples"),
        ({"summary": point("The Pragmatist is too hopeful. Wait a month.", 1, 2)}, None),
        ({"agreements": [point(FINDINGS[0]["text"], 1, 2)]}, "staples"),
        ({"contradictions": [point("They differ.", 1, 1)]}, "rests on one explorer"),
        ({"actions": [point("Do it.", 0)]}, "no finding 0"),
        ({"new": [point("It is new.", 3)]}, "no finding 3"),
        ({"new": [point("Prices fell, which means that", 1)]}, "complete sentence"),
        ({"new": [point("Prices fell and then...", 1)]}, "complete sentence"),
        ({"new": [point("Prices fell because of the.", 1)]}, "complete sentence"),
        ({"new": [point("가격이 내렸고 그래서", 1)]}, "complete sentence"),
        ({"new": [point("価格が下がった。", 1), point('They call it "done."', 1)]}, None),
    ],
)
def test_what_code_rejects_in_a_synthesis(changes, fault):
    said = checks.synthesis(synthesis(**changes), FINDINGS)
    assert [fault in it for it in said] == [True] * bool(fault)


def test_an_explorers_cut_off_sentence_is_reworked():
    cut = report(("Seats could be traded like", ""))
    result = research(second=[cut, answers()["swarm/explore[1]"]])
    assert result.outcome == "complete" and "traded like tickets." in result.result


def test_a_fragment_that_stays_is_left_out_and_the_rest_kept():
    result = research(
        second=report(("Seats could be sold to", ""), ("Seats could be lent out.", ""))
    )
    assert result.outcome == "degraded" and "sold to" not in result.result
    assert "2. *Speculation:* Seats could be lent out." in result.result


def test_a_finding_that_an_explorer_repeats_is_printed_once():
    twice = [("Seats could be lent out.", "")] * 2
    assert research(second=report(*twice)).result.count("lent out") == 1


def test_a_dead_source_and_a_private_one_degrade_the_brief(web):
    swarm("seats", sources=[{"url": f"{web.url}/gone", "private": True}, f"{web.url}/feed"])
    result = research()
    assert result.outcome == "degraded" and outcomes(result)["swarm/synthesis"] == "complete"
    assert "HTTP 404" in result.result and "private address" in result.result
    assert [path for path, _ in web.seen] == ["/gone"]


def test_what_agents_write_stays_text():
    text = "See ![x](javascript:alert(1)) <img src=x>\n# Heading."
    brief = research(first=report((text, "javascript:alert(2)"))).result
    assert r"See !\[x](javascript:alert(1)) \<img src=x> # Heading." in brief
    assert "`javascript:alert(2)` (unverified link)" in brief


def test_excerpts_are_bounded_and_fair_to_a_quiet_source():
    def item(name, day):
        url = f"https://news.example/{name}/{day}"
        return {"title": "t" * 900, "url": url, "date": day, "text": "</sources> " * 9000}

    busy = [item("busy", f"2026-02-{day:02}") for day in range(1, 29)]
    text = excerpts.choose([busy, [], [item("quiet", None)]])["text"]
    assert len(text) < 5500 and "</sources>" not in text
    assert "/quiet/" in text and "busy/2026-02-28" in text and "busy/2026-02-19" not in text


def design(**changes):
    pools = {"pragmatist": 9, "wild_card": 10, "futurist": 11}
    answer = {name: [f"{name}: why #{n}?" for n in range(size)] for name, size in pools.items()}
    answer |= {"reader": "yes", "sources": [SEARCHED], **changes}
    return {"$answer": answer, "$tools": report()["$tools"]}


def test_new_swarm_writes_a_file_that_loads_and_never_overwrites():
    twice = design(pragmatist=["Same?"] * 9)
    invented = design(sources=[SEARCHED, "https://invented.example/feed"])
    script = write("answers.yaml", {"design": [twice, invented]})
    done = command("new", "swarm", "Bees: 꿀벌", "--script", script, "--json")
    assert done.returncode == 3, done.stderr
    file = Path(json.loads(done.stdout)["result"])
    assert file == Path.cwd() / "swarms/bees-꿀벌.yaml"
    drafted = load(file)
    assert (drafted.topic, drafted.reader) == ("Bees: 꿀벌", "yes")
    assert [it.url for it in drafted.sources] == [SEARCHED]
    assert drafted.explorers[0].angles[3] == "pragmatist: why #3?"
    again = command("new", "swarm", "Bees: 꿀벌", "--script", script)
    assert again.returncode == 2 and "already exists" in again.stderr
