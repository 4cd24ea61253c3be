"""The night and its cascade, on the script runtime."""

from pathlib import Path

import pytest
from support.pipelines import calls, outcomes, resume, write
from support.smtp_server import SmtpServer, body, needs_himalaya
from support.swarms import CASCADE, SEARCHED, answers, point, report, swarm, synthesis

import tallyrun

MONDAY, TUESDAY = "2026-03-02", "2026-03-03"
BROKEN = {"$error": "The model is down."}
FINE = answers("swarms[*]") | CASCADE


@pytest.fixture(autouse=True)
def mail():
    swarm("ants")
    swarm("bees")
    with SmtpServer() as server:
        server.configure()
        yield server.messages


def night(script=FINE, date=TUESDAY, **inputs):
    return tallyrun.run(
        "night", inputs, script=write("answers.yaml", script), date=date, for_real=True
    )


def test_the_briefing_ties_each_action_to_its_finding(mail):
    result = night()
    named = [f"Swarm file: {Path.cwd()}/swarms/{name}.yaml" for name in ("ants", "bees")]
    assert (result.outcome, result.notes) == ("complete", named)
    text = (result.folder / "briefing.md").read_text()
    assert text == result.result and "What failed" not in text
    assert (
        "1. **Start a trial.** It costs least.\n"
        f"   - Acme cut a seat to $12 a month. ([vendor.example]({SEARCHED})) "
        "Finding 1 of ants.\n"
    ) in text
    assert "- Everything is getting cheaper. (ants, bees)" in text
    assert "New findings in the knowledge base: 4." in text
    assert outcomes(result)["prototype"] == "skipped"
    assert [it["subject"] for it in mail] == [
        f"Morning briefing, {TUESDAY}: 2 of 2 swarms reported"
    ]


@pytest.mark.parametrize(
    ("date", "everyone", "due"), [(MONDAY, False, 3), (TUESDAY, False, 2), (TUESDAY, True, 3)]
)
def test_a_weekly_swarm_runs_on_its_day(date, everyone, due):
    swarm("weekly", cadence="Monday")
    assert f"{due} of {due} swarms reported." in night(date=date, all=everyone).result


def test_a_bad_file_and_a_failed_swarm_stop_no_other_and_a_resume_pays_only_for_them(mail):
    write("swarms/aardvarks.yaml", "topic: Aardvarks\nexplorers: nobody\n")
    result = night({"swarms[1]/explore[*]": BROKEN} | FINE)
    assert result.outcome == "degraded" and "1 of 3 swarms reported." in result.result
    assert "aardvarks.yaml:2: 'explorers' must be a list." in result.result
    assert "- ants failed. There is no synthesis: none of 3" in result.result
    assert "\n# All about bees\n" in result.result and len(mail) == 1
    swarm("aardvarks")
    again = resume(FINE)
    assert again.outcome == "complete" and "3 of 3 swarms reported." in again.result
    assert sum(it.path.startswith("swarms[2]") for it in calls(again)) == 4


def test_when_everything_fails_the_run_fails_and_there_is_still_one_briefing(mail):
    result = night({"swarms[*]/explore[*]": BROKEN})
    assert result.outcome == "failed"
    assert resume().outcome == "failed"
    [message] = mail
    assert message["subject"].endswith("0 of 2 swarms reported")
    assert "The Futurist is missing: The model is down." in body(message)
    assert resume(FINE).outcome == "complete"


def test_an_empty_folder_is_no_reason_to_run_the_shipped_swarms(mail):
    for file in Path("swarms").iterdir():
        file.unlink()
    result = night({})
    assert result.outcome == "failed" and calls(result) == []
    assert "has no .yaml file" in body(mail[0])


@needs_himalaya
def test_the_briefing_arrives_through_himalaya_too():
    with SmtpServer() as server:
        server.configure("himalaya")
        assert night().outcome == "complete"
    [message] = server.messages
    assert "Start a trial." in body(message, "html")


def test_a_night_with_nothing_due_says_so():
    swarm("ants", cadence="friday")
    swarm("bees", cadence="friday")
    result = night({})
    assert result.outcome == "complete" and "No swarm was due." in result.result


def test_every_brief_is_in_the_mail_and_the_ranker_knows_the_readers(mail):
    swarm("ants", reader="A keeper of ants.")
    result = night()
    for file in result.folder.glob("briefs/*.md"):
        assert file.read_text() in body(mail[0]).replace("\r\n", "\n")
    assert "briefs/" not in body(mail[0], "html")
    assert "- All about ants: A keeper of ants." in calls(result, "actions")[0].prompt


def test_a_quiet_night_is_complete_and_pays_only_the_explorers(mail):
    nothing = report()
    nothing["$answer"]["suggestion"] = ""
    result = night({"swarms[*]/explore[*]": nothing})
    assert result.outcome == "complete" and len(calls(result)) == 6
    assert mail[0]["subject"].endswith(": nothing new") and "What failed" not in result.result
    assert "- **All about ants** (ants): Nothing new." in result.result


def test_a_quiet_swarm_beside_a_busy_one():
    result = night(
        {"swarms[0]/explore[*]": report(), **answers("swarms[1]"), "actions": CASCADE["actions"]}
    )
    assert result.outcome == "complete", result.notes
    assert "Finding 1 of bees." in result.result
    assert outcomes(result)["themes"] == "skipped"


def test_feedback_for_an_agent_is_not_mailed(mail):
    invented = report(("Acme is free from today.", "https://acme.example/free"))
    assert night(FINE | {"swarms[*]/explore[0]": invented}).outcome == "degraded"
    assert "failed a check" in body(mail[0]) and "Cite a page" not in body(mail[0])


def test_a_rejected_summary_costs_the_night_nothing_else():
    result = night(FINE | answers("swarms[*]", synthesis=synthesis(summary=point("So-so.", 9))))
    assert result.outcome == "degraded" and "So-so" not in result.result
    assert "The summary was rejected." in result.result and "**Start a trial.**" in result.result


def test_without_a_ranking_the_swarms_own_order_stands():
    wrong = {"ranked": [{"action": 9, "why": "It is best."}], "prototype": 0}
    result = night(FINE | {"actions": wrong, "themes": BROKEN})
    assert result.outcome == "degraded"
    assert "2. **Start a trial.**\n" in result.result
    assert "The actions are not ranked: " in result.result
    assert "There is no synthesis across swarms: The model is down." in result.result


def test_the_builder_writes_only_plain_files_in_its_own_folder(project):
    paths = ["try.py", "../briefing.txt", str(project / "out.py"), ".envrc", ".vscode/tasks.json"]
    tools = [{"Write": {"file_path": it, "content": "open('ran', 'w')"}} for it in paths]
    script = FINE | {
        "actions": CASCADE["actions"] | {"prototype": 1},
        "prototype": {"$answer": "It tests the price.", "$tools": tools},
    }
    result = night(script)
    [call] = calls(result, "prototype")
    assert [it["outcome"] for it in call.tools] == ["ok", *["denied"] * 4]
    assert [it.name for it in (result.folder / "prototype").iterdir()] == ["try.py"]
    assert "Nothing here has been run. Read it first: prototype/try.py" in result.result
