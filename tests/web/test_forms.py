"""Starting a run from a form, reading its files, and revising it."""

import gc
import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import documents
from support.pages import markup, parse, text, texts
from support.pipelines import calls, run, until, write

import tallyrun
from tallyrun.errors import UsageError
from tallyrun.service import permission, project
from tallyrun.web import forms

FLOW = """
inputs:
  topic: {description: What it is about}
  notes: {upload: file, default: ""}
  more: {upload: folder, default: ""}
  tags: {type: array, default: []}
  usd: {default: 2}
  loud: {default: false}
  shell: {default: "true", user_only: true}
limits: {usd: "{{ usd }}"}
steps:
  draft: {prompt: "{{ topic }} {{ tags | join('+') }}", context: "{{ notes }}", save: draft.md}
"""


@pytest.fixture
def offered(scripted):
    write("pipelines/essay.yaml", FLOW)
    scripted({"draft": "First."})


def ended(reply):
    id = reply.raise_for_status().url.path.rpartition("/")[2]
    return until(lambda: (it := tallyrun.show(id)).folder.joinpath("report.html").exists() and it)


def refusal(reply):
    assert reply.status_code >= 400
    return text(parse(reply.text).select_one("#message"))


def test_the_form_has_the_inputs_that_it_may_set_and_a_forecast(offered, client):
    assert texts(parse(client.get("new").text), "#pipelines b")[:2] == ["essay", "feature"]
    page = parse(client.get("new/essay").text)
    names = [it["name"].removeprefix("input.") for it in page.select("#start [name]")]
    assert names == ["topic", "notes", "more", "tags", "usd", "loud", "usd"]
    assert "Most spend $2.00" in text(page.select_one("#forecast"))
    for typed, most in [({"input.usd": "4"}, "$4.00"), ({"usd": "0,50"}, "$0.50")]:
        assert f"Most spend {most}" in text(
            parse(client.post("new/essay/forecast", data=typed).text)
        )


def test_a_run_keeps_its_uploads_and_a_revision_gets_them_too(offered, client):
    files = [
        ("input.notes", ("../../수업 [1].md", b"Lunch is at noon.")),
        *(("input.more", (name, b"x")) for name in ("a.txt", "C:\\b.txt")),
    ]
    typed = {"input.topic": "Cats", "input.tags": "a\r\n\r\nb", "input.loud": "false", "usd": "1,5"}
    first = ended(client.post("new/essay", data=typed, files=files))
    assert (first.outcome, first.result, first.cap_usd) == ("complete", "First.", 1.5)
    assert calls(first)[0].prompt == "Cats a+b" and "at noon" in calls(first)[0].system

    write("script.yaml", {"draft": "Second."})
    form = parse(client.get(f"runs/{first.run}").text).select_one("#revise")
    assert texts(form, "option") == ["draft"]
    assert "Say what" in refusal(client.post(f"runs/{first.run}/revise", data={"comment": " "}))
    second = ended(client.post(f"runs/{first.run}/revise", data={"comment": "Shorter."}))
    assert (second.outcome, second.result) == ("complete", "Second.")
    again = tallyrun.resume(first.run, from_step="draft")
    for result in (first, second, again):
        uploads = result.folder / "artifacts/uploads"
        kept = sorted(str(it.relative_to(uploads)) for it in uploads.glob("*/*"))
        assert kept == ["more/a.txt", "more/b.txt", "notes/수업 [1].md"]
        assert "at noon" in calls(result)[-1].system


def test_what_a_form_may_not_do_starts_nothing(offered, client, monkeypatch):
    def post(files=(), **typed):
        data = {f"input.{name}": it for name, it in ({"topic": "Cats"} | typed).items()}
        return refusal(client.post("new/essay", data=data, files=files))

    assert "'shell' cannot be typed" in post(shell="touch x")
    assert "'notes' cannot be typed" in post(notes="script.yaml")
    assert "needs 'topic'" in post(topic=" ")
    assert "whole number" in post(usd="many")
    assert "Two files are named 'a'" in post([("input.more", (it, b"x")) for it in ("a", "b/a")])
    assert "takes one file" in post([("input.notes", (it, b"x")) for it in "ab"])
    for name in (".env", "..", "x" * 300):
        assert "Rename it" in post([("input.notes", (name, b"x"))])
    assert "200" in post([("input.more", (str(n), b"x")) for n in range(forms.MAX_FILES + 1)])
    monkeypatch.setattr(forms, "MAX_MEGABYTES", 1)
    assert "over 1 MB" in post([("input.notes", ("a", bytes(10**6)))])
    assert client.post("new/essay", content=iter([b"a=b"])).status_code == 411
    assert client.post("new/script.yaml", data={"a": "b"}).status_code == 404
    assert client.post("new/essay", headers={"Origin": "null"}).status_code == 403
    assert "No runs yet" in client.get("").text
    with pytest.raises(UsageError, match="Only the user"):
        permission.allowed_cap(project.load("essay").pipeline, {"topic": "x", "notes": "y"}, None)


def test_an_input_that_is_run_as_code_is_withheld_though_it_is_not_marked(client):
    write("inner.yaml", "{inputs: {it: {}}, steps: {a: {run: [python3, -c, '{{ it }}']}}}")
    flow = """
    inputs: {program: {}, script: {}, passed: {}, each: {type: array}, check: {}, word: {}}
    steps:
      a: {run: ["{{ program }}", -e, "{{ word }}"]}
      b: {run: [env, /bin/bash, -lc, "{{ made }}", "{{ word }}"]}
      made: {value: "cd src; {{ script }}"}
      c: {pipeline: ../inner.yaml, with: {it: "{{ passed }}"}}
      d: {for_each: each, run: ["{{ item }}"]}
      e: {prompt: "{{ word }}", review: {checks: [{run: [sh, -c, "{{ check }}"]}]}}
      f: {run: 'grep -c "$WORD"', env: {WORD: "{{ word }}"}}
    """
    write("pipelines/risky.yaml", flow)
    page = parse(client.get("new/risky").text)
    assert [it["name"] for it in page.select("#start [name]")] == ["input.word", "usd"]
    assert page.select("#lacking") and page.select("#start button[disabled]")
    assert "cannot be typed" in refusal(client.post("new/risky", data={"input.script": "ls"}))


def test_every_file_is_shown_as_text_and_downloaded_as_it_is(client):
    result = run("steps: {a: {value: Done., save: out/a.md}}")
    made = {"page.html": markup().encode(), "p.svg": markup().encode(), "bytes": b"\xff\0"}
    made |= {'"<b>&#?é.md': markup().encode(), "w.docx": documents.word("Hello")}
    for name, data in made.items():
        (result.folder / name).write_bytes(data)
    shown = {}
    for row in parse(client.get(f"runs/{result.run}").text).select("#files tr"):
        view, *download = (client.get(f"http://localhost{it['href']}") for it in row.select("a"))
        page = parse(view.raise_for_status().text)
        assert len(page.select("script")) == 1 and not page.select("img, [onerror]")
        shown[row.a.text] = text(page.select_one("main section"))
        for reply in download:
            assert reply.content == made[row.a.text]
            assert reply.headers["content-type"] == "application/octet-stream"
            assert reply.headers["content-disposition"].startswith("attachment;")
            assert reply.headers["content-security-policy"].startswith("sandbox;")
    assert shown.keys() == {*made, "out/"}
    assert "<script>" in shown["page.html"] and shown["w.docx"].endswith("Hello")
    assert shown["out/"].startswith("a.md") and "only be downloaded" in shown["bytes"]


def test_nothing_leads_out_of_the_folder(client):
    result, outside = run("steps: {a: {value: Done.}}"), write("own/file", "Private").resolve()
    (result.folder / "link").symlink_to(outside)
    (result.folder / "folder").symlink_to(outside.parent)
    os.mkfifo(result.folder / "pipe")
    listed = texts(parse(client.get(f"runs/{result.run}/files").text), "#files td:first-child")
    assert "report.html" in listed and not {"link", "folder/", "pipe"} & set(listed)
    up = os.path.relpath(outside, result.folder)
    for path in ("link", "folder/file", "pipe", up, str(outside), "\0", "x" * 5000, "folder", ".."):
        for page in ("file", "download", "files"):
            reply = client.get(f"runs/{result.run}/{page}", params={"path": path})
            assert reply.status_code == 404 and "Private" not in reply.text, (page, path)
    client.cookies.clear()
    assert client.get(f"runs/{result.run}/download?path=result.md").status_code == 401
    assert (result.folder / "result.md").exists()


def test_a_forecast_and_a_start_may_load_a_pipeline_at_once():
    """A collection in mid-parse lets another thread run, as a finalizer does in the server."""
    write("own.py", "def go(): pass\n" + "x = [1, (2, 3)]\n" * 300)
    write("pipelines/own.yaml", "steps: {a: {call: '../own.py:go'}}")

    def load(depth):  # the threads must differ in how deep their stacks are
        return load(depth - 1) if depth else project.load("own").pipeline.name

    gc.callbacks.append(lambda *_: time.sleep(0.001))
    try:
        with ThreadPoolExecutor(4) as threads:
            assert set(threads.map(load, range(8))) == {"own"}
    finally:
        gc.callbacks.pop()
