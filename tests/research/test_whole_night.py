"""A full night on the real Claude Code CLI and the mock, and a month of them through `tick`."""

import json
import os
import re
import signal
import time
from collections import Counter, defaultdict
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import psutil
import pytest
from support.messages_api import MessagesApi, Reply, search, tool
from support.pipelines import calls, command, log, most_at_once, until, write
from support.smtp_server import SmtpServer, body
from support.swarms import CASCADE, SEARCHED, answers, feed, point, report, swarm
from support.web_server import WebServer

import tallyrun
from tallyrun.library.research.swarm_file import load
from tallyrun.library.research.swarms import SHIPPED
from tallyrun.schedule.installation import install
from tallyrun.schedule.ticks import tick

PROSE = "Teams that tried the plan for a month report lower bills and about the same quality. "
OPINION = "The saving is real but small, so a short trial is worth more than a migration plan. "


def agents(request):
    """Plays every agent. Token counts are those of long real answers, thinking included."""
    if request.can_search:
        return Reply(*search("q", [SEARCHED]), PROSE * 20, added_input=15_000)
    if "You explore a topic" in request.system:
        if request.turn == 0:
            return Reply(
                *(tool("WebSearch", query=f"query {request.number}.{n}") for n in range(2))
            )
        role = re.search(r"You are the (.*?)\.", request.prompt)[1]
        urls = [SEARCHED, *re.findall(r"https://news\S+", request.prompt)[:3]]
        found = [{"text": f"{role} {n}: {PROSE * 3}", "url": url} for n, url in enumerate(urls)]
        return Reply({"findings": found, "suggestion": PROSE}, output_tokens=1500)
    if "You are the editor" in request.system:
        points = [point(OPINION * 2, n, n + 4) for n in (1, 2)]
        lists = dict.fromkeys(("agreements", "contradictions", "new"), points)
        actions = [point(f"Try plan {n} on one project.", n) for n in (1, 2, 5)]
        answer = {"headline": "Trials beat plans", "summary": point(OPINION * 4, 1, 5, 9)}
        return Reply(answer | lists | {"actions": actions}, output_tokens=3000)
    if "You choose what one busy person" in request.system:
        ranked = [{"action": n, "why": OPINION} for n in (3, 1, 9, 16, 2)]
        return Reply({"ranked": ranked, "prototype": 3}, output_tokens=2000)
    if "You read the conclusions" in request.system:
        return Reply({"themes": [{"text": OPINION, "briefs": [1, 4, 7]}]}, output_tokens=2000)
    assert "You scaffold" in request.system
    if request.turn == 0:
        files = {"README.md": PROSE * 9, "trial.py": "open('ran', 'w')\n" * 150}
        writes = (tool("Write", file_path=name, content=text) for name, text in files.items())
        return Reply(*writes, output_tokens=5000)
    return Reply("It compares two bills. Add your own figures.")


@pytest.mark.timeout(400)
@pytest.mark.usefixtures("loopback_sources")
def test_a_full_night_of_28_agents_and_the_cascade_ends_in_one_mail():
    with WebServer() as web, SmtpServer() as smtp, MessagesApi(agents) as api:
        for file in SHIPPED.iterdir():  # the shipped angles, over loopback sources
            paths = [f"/{file.stem}/{n}" for n in range(3)]
            for path in paths:
                items = ((PROSE, f"https://news.example{path}/{n}", PROSE * 40) for n in range(20))
                web.pages[path] = feed(*items)
            sources = [{"url": web.url + path, "private": True} for path in paths]
            write(f"swarms/{file.name}", load(file).model_dump() | {"sources": sources})
        smtp.configure()
        env = os.environ | {"ANTHROPIC_BASE_URL": api.url}
        done = command("run", "night", "--date", "2026-03-02", "--json", env=env)
    assert done.returncode == 0, done.stderr
    result = tallyrun.show(json.loads(done.stdout)["run"])
    assert Counter(it["agent"] for it in log(result.folder) if it["event"] == "stop") == {
        "swarm-explorer": 21,
        "swarm-synthesizer": 7,
        "night-ranker": 1,
        "night-connector": 1,
        "night-builder": 1,
    }
    assert most_at_once(result) == 4 and len(web.seen) == 21
    assert result.cost_usd == pytest.approx(api.bill) and result.cost_usd < result.cap_usd / 2
    assert max(len(it.prompt) for it in calls(result)) < 10_000
    assert len(list(result.folder.glob("briefs/*.md"))) == 7
    assert {it.name for it in result.folder.glob("prototype/*")} == {"README.md", "trial.py"}
    [mail] = smtp.messages
    assert mail["subject"] == "Morning briefing, 2026-03-02: 7 of 7 swarms reported"
    assert f"${api.bill:.2f} of $5.00" in body(mail)
    assert f'<a href="{SEARCHED}"' in body(mail, "html")
    assert body(mail, "html").count(">Findings</h2>") == 7


NEW_YORK = ZoneInfo("America/New_York")
# 01:00 comes twice on 1 November.
NIGHTS = [datetime(2026, 10, 19, 1, tzinfo=NEW_YORK) + timedelta(n) for n in range(30)]
QUOTA, KILL = 8, 13


def script_for(night):
    """Every night finds something new, and on every fourth an explorer fails."""
    texts = (
        f"Seats at firm{night}x{n} cost ${night}{n}7 for {'abcdefg'[night % 7] * 5} buyers."
        for n in range(3)
    )
    reports = [report((text, SEARCHED)) for text in texts]
    if night % 4 == 3:
        reports[night % 3] = {"$error": "The model is down."}
    names = ("first", "second", "third")
    return answers("swarms[*]", **dict(zip(names, reports, strict=True))) | CASCADE


def kill_in_mid_night(now):
    write("answers.yaml", script_for(KILL) | {"swarms[*]/synthesis": {"$seconds": 100}})
    run = tick(now, wait=False) and until(
        lambda: (it := tallyrun.show()).outcome == "running" and it
    )
    until(lambda: calls(run, "swarms[0]/synthesis"))
    [worker] = [it for it in psutil.Process().children() if run.run in it.cmdline()]
    worker.send_signal(signal.SIGKILL)
    worker.wait()


def pause_for_quota(now):
    write("answers.yaml", script_for(QUOTA) | {"swarms[*]/synthesis": {"$pause": "quota"}})
    tick(now)
    paused = tallyrun.show()
    assert paused.reason == "quota"
    until(lambda: time.time() > paused.resume_at)


@pytest.mark.timeout(400)
def test_thirty_nights_give_one_briefing_each_fresh_angles_and_prompts_that_do_not_grow():
    swarm("seats")
    swarm("weekly-seats", cadence="monday")
    script = write("answers.yaml", {})
    install(
        "night",
        zone=NEW_YORK.key,
        script=script,
        for_real=True,
        timer="none",
        now=NIGHTS[0] - timedelta(0.5),
    )
    runs = []
    with SmtpServer() as smtp:
        smtp.configure()
        for night, now in enumerate(NIGHTS):
            {QUOTA: pause_for_quota, KILL: kill_in_mid_night}.get(night, bool)(now)
            write("answers.yaml", script_for(night))
            tick(now)
            tick(now.replace(fold=1))
            runs.append(tallyrun.show())
    subjects = [it["subject"] for it in smtp.messages if it["subject"].startswith("Morning")]
    assert [it.split()[2] for it in subjects] == [f"{it:%Y-%m-%d}:" for it in NIGHTS]
    assert ["is missing" in it.result for it in runs] == [n % 4 == 3 for n in range(30)]

    angles, sizes = defaultdict(list), []
    for run in runs:
        for brief in run.folder.glob("briefs/*.md"):
            angles[brief.stem].append(
                tuple(map(int, re.findall(r"angle (\d+)", brief.read_text())))
            )
        made = [it for it in calls(run) if it.path.startswith("swarms[0]")]
        assert sum("explore" in it.path for it in made) == 3  # none was paid for twice
        assert not any("Cheap seats make" in it.prompt for it in made)  # yesterday's judgement
        sizes.append(max(len(it.prompt) for it in made))
    assert len(set(angles["seats"])) == 30
    first = angles["weekly-seats"][0][2]
    assert [it[2] for it in angles["weekly-seats"]] == [(first + n) % 11 for n in range(5)]
    assert sizes[0] < sizes[10] and max(sizes[20:]) <= 1.02 * max(sizes[10:20])
    assert Path(runs[-1].folder, "briefing.md").read_text() == runs[-1].result
