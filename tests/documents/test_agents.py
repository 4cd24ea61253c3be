"""Documents in an agent's hands: `attach`, `context`, Read and WebFetch."""

import base64
import io
import json
import socket
from pathlib import Path

import pytest
from PIL import Image
from support.documents import SCAN, pdf, word, workbook
from support.harnesses import mocked
from support.messages_api import MessagesApi, Reply, png
from support.pipelines import calls, resume, run, write

import tallyrun
from tallyrun.documents.media import Attachment

LOOK = {"prompt": "Describe it.", "attach": ["*.png"]}


def attached(name, content):
    Path(name).write_bytes(content)
    return Attachment.of(name, Path(name).resolve())


@pytest.mark.parametrize("kind", ["claude", "anthropic", "openai"])
def test_images_and_pdfs_reach_the_model_and_money_is_held_for_them(kind, monkeypatch):
    scan = pdf(*[SCAN] * 20)
    files = attached("a.png", png(9000, 90)), attached("scan.pdf", scan)
    with mocked(kind, monkeypatch) as harness:
        harness.will_answer("A line.")
        assert harness.call(attachments=files).text == "A line."
        sent = json.dumps(harness.api.requests[-1].body)
    assert base64.b64encode(scan).decode() in sent
    assert sent.index("Attached: a.png") < sent.index("image/png") < sent.index("Attached: scan")
    pages = harness.model.price.rates(0).input * 20 * 4500 / 1e6
    assert pages < harness.meter.holds[0] < 20 * pages


def test_a_photo_is_sent_upright_and_without_its_metadata(monkeypatch):
    about = Image.Exif()
    about[0x0112], about[0x010F] = 6, "Camera maker"  # turned by a quarter
    Image.new("RGB", (4000, 1000)).save(photo := io.BytesIO(), "JPEG", exif=about)
    with mocked("anthropic", monkeypatch) as harness:
        harness.will_answer("Dark.")
        harness.call(attachments=(attached("named wrongly.png", photo.getvalue()),))
        [image] = harness.api.requests[-1].images
    data = base64.b64decode(image["source"]["data"])
    assert (Image.open(io.BytesIO(data)).size, b"Camera" in data) == ((500, 2000), False)


def test_reviewers_see_the_attachments_too(monkeypatch):
    Path("a.png").write_bytes(png())
    flow = {"steps": {"look": {**LOOK, "review": {"panel": [{"name": "eye", "prompt": "True?"}]}}}}
    with MessagesApi(["Black.", Reply({"feedback": "Yes.", "score": 99})]) as api:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
        assert tallyrun.run(write("flow.yaml", flow), runtime="api").outcome == "complete"
    assert [len(it.images) for it in api.requests] == [1, 1]


def test_a_changed_attachment_redoes_its_step_and_one_that_is_gone_does_not():
    flow = {"steps": {"look": LOOK, "last": {"prompt": "{{ look }}"}}}
    fails = {"last": {"$error": "No."}}
    Path("a.png").write_bytes(png())
    run(flow, {"look": "Old.", **fails})
    assert len(calls(resume({"look": "Unused.", **fails}), "look")) == 1
    Path("a.png").write_bytes(png(9, 9))
    assert len(calls(resume({"look": "New.", **fails}), "look")) == 2
    Path("a.png").unlink()
    result = resume({"last": "Done."})
    assert (result.outcome, len(calls(result, "look"))) == ("complete", 2)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: b"Words.", "a.png is not an image or a PDF"),
        (lambda: png()[:60], "a.png is damaged"),
        (lambda: pdf("x", locked=True), "a.png is protected by a password"),
        (lambda: pdf(*"x" * 101), "a.png has 101 pages"),
    ],
)
def test_a_trial_finds_an_attachment_that_a_provider_would_refuse(make, cause):
    Path("a.png").write_bytes(make())
    result = run({"steps": {"look": LOOK}}, {"look": "Unseen."})
    assert result.outcome == "failed"
    assert cause in result.notes[0]


def test_attach_is_confined_and_checked_like_context():
    (outside := Path.home() / "private.png").write_bytes(png())
    Path("link.png").symlink_to(outside)
    for named in (str(outside), "link.png", "*.png"):
        steps = {"name": {"prompt": "Which?"}, "look": {**LOOK, "attach": "{{ name }}"}}
        result = run({"steps": steps}, {"name": named, "look": "Seen."})
        assert (calls(result, "look"), "outside the workspace" in result.notes[0]) == ([], True)
    assert run({"steps": {"look": {**LOOK, "attach": str(outside)}}}, {"look": "A"}).result == "A"
    with pytest.raises(tallyrun.UsageError, match=r"There is no file typo\.png"):
        run({"steps": {"look": {**LOOK, "attach": "typo.png"}}})
    with pytest.raises(tallyrun.UsageError, match="cannot take `attach`"):
        tallyrun.run(write("flow.yaml", {"steps": {"look": LOOK}}), runtime="local")


def test_a_picture_that_a_step_made_can_be_attached():
    Path("a.png").write_bytes(png())
    shot = {"run": ["cp", "a.png", "{{ run.artifacts }}/shot.png"]}
    look = {**LOOK, "attach": "{{ run.artifacts }}/*.png", "after": "shot"}
    assert run({"steps": {"shot": shot, "look": look}}, {"look": "Seen."}).result == "Seen."


def test_context_takes_a_document(monkeypatch):
    Path("rules.docx").write_bytes(word("No phones."))
    flow = write("flow.yaml", {"steps": {"a": {"prompt": "x", "context": "rules.docx"}}})
    with MessagesApi(["OK"]) as api:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
        tallyrun.run(flow, runtime="api")
    assert '<file path="rules.docx">\nNo phones.\n</file>' in api.requests[0].system


@pytest.mark.parametrize("kind", ["anthropic", "claude"])
def test_read_gives_text_or_the_cause(monkeypatch, kind):
    files = {"a.pdf": pdf("Hello."), "b.xlsx": workbook(S=[[1]]), "c.pdf": pdf(SCAN)}
    files["d.txt"] = "안녕".encode("cp949")
    for name, content in files.items():
        Path(name).write_bytes(content)
    with mocked(kind, monkeypatch) as harness:
        harness.will_answer("OK", after=[("Read", {"file_path": it}) for it in files])
        harness.call(tools=("Read",))
    page, sheet, scan, old = (it.result for it in harness.guard.uses)
    assert (page, "3\t| 1 |" in sheet) == ("1\t[Page 1]\n2\tHello.", True)
    assert ("as in a scan" in scan, "is not UTF-8" in old) == (True, True)


def test_a_scripted_fetch_looks_no_name_up_and_still_refuses_a_private_address(monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("looked up"))
    step = {"prompt": "x", "tools": ["WebFetch"]}
    for url, outcome in {"https://a.invalid/": "complete", "http://127.1/": "degraded"}.items():
        answer = {"$answer": "A.", "$tools": [{"WebFetch": {"url": url, "$result": "Page."}}]}
        assert run({"steps": {"a": step}}, {"a": answer}).outcome == outcome
