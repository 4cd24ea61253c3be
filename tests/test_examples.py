"""The examples, on scripted answers."""

from pathlib import Path

from support.pipelines import calls, write
from support.repos import git

import tallyrun

EXAMPLES = Path(__file__).parents[1] / "examples"
LOW = {"priority": "low", "summary": "A wish.", "next_step": "Note it."}


def example(name, answers, inputs=None, **options):
    options.setdefault("for_real", True)
    return tallyrun.run(EXAMPLES / name, inputs, script=write("answers.yaml", answers), **options)


def triage(export, answers):
    Path("export.csv").write_bytes(export.encode())
    return example("triage", answers, {"export": "export.csv"})


def test_triage_puts_the_urgent_first():
    folder = EXAMPLES / "triage"
    result = tallyrun.run(
        folder, {"export": folder / "tickets.csv"}, script=folder / "answers.yaml"
    )
    assert result.outcome == "complete", result.notes
    assert result.result.startswith(
        "Triaged 3 of 3 new tickets.\n\n## Urgent\n\n"
        "- 102: A whole team is locked out. Page the on-call.\n\n## Normal\n\n- 103: "
    )


def test_triage_skips_what_it_has_done_and_retries_what_failed():
    monday = triage("id,text\n1,one\n2,two\n", {"triage[0]": LOW, "triage[1]": {"$error": "Down."}})
    assert monday.outcome == "degraded"
    assert "due again in the next run\n\n- 2: " in monday.result

    export = "\ufeffid;text\r\n3;three\r\n1;one, edited\r\n2;two\r\n;\r\n"
    tuesday = triage(export, {"triage[*]": LOW})
    assert tuesday.outcome == "complete"
    assert tuesday.result.endswith("## Low\n\n- 3: A wish. Note it.\n- 2: A wish. Note it.")

    wednesday = triage(export, {})
    assert (wednesday.outcome, wednesday.result) == ("complete", "Triaged 0 of 0 new tickets.")
    assert not calls(wednesday)


def test_tickets_whose_report_was_not_delivered_come_again(monkeypatch):
    with monkeypatch.context() as unreachable:
        unreachable.setenv(
            "TALLYRUN_MAIL", '{"to": "a@example.org", "host": "127.0.0.1", "port": 9}'
        )
        assert triage("id,text\n1,one\n", {"triage[0]": LOW}).outcome == "degraded"
    assert "1 of 1" in triage("id,text\n1,one\n", {"triage[0]": LOW}).result


def test_the_changelog_covers_seven_whole_days_and_cites_only_their_commits(monkeypatch):
    git("init", "-q")
    ids = []
    for time in ("02-24T23:59:59", "02-25T00:00:00", "03-03T23:59:59", "03-04T00:00:00"):
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"2030-{time}")
        git("commit", "--allow-empty", "-m", f"At {time}")
        ids.append(git("rev-parse", "--short", "HEAD"))
    drafts = [
        {"changes": [{"kind": "Fixed", "text": "Sign-in works.", "commits": cited}]}
        for cited in (ids, ids[1:3])
    ]

    result = example("changelog", {"notes": drafts}, date="2030-03-04")

    assert result.result == (
        f"# 2030-02-25 to 2030-03-03\n\n## Fixed\n\n- Sign-in works. ({ids[1]}, {ids[2]})"
    )
    assert f"commits: {', '.join(sorted(ids[::3]))}." in calls(result)[1].prompt
    quiet = example("changelog", {}, date="2030-04-01")
    assert quiet.outcome == "complete" and quiet.result.endswith("\n\nNothing to report.")


def test_an_announcement_is_revised_until_it_is_approved_and_only_then_sent():
    folder = EXAMPLES / "announce"
    result = tallyrun.run(folder, {"news": "We move"}, script=folder / "answers.yaml")
    result = tallyrun.reject(result.run, comment="Make it warmer.")
    assert result.reason == "approval" and not (result.folder / "messages").exists()
    result = tallyrun.approve(result.run)
    assert result.outcome == "complete", result.notes
    shown = [(it.text[:16], it.approved) for it in result.decisions]
    assert shown == [("The office moves", False), ("Good news! We mo", True)]
    [message] = result.folder.glob("messages/we-move-on-3-may-*.md")
    assert result.result in message.read_text()
