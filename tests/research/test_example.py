"""The night in examples/night, replayed on its model-written answers."""

import shutil
from pathlib import Path

import pytest
from support.pipelines import calls
from support.smtp_server import SmtpServer, body
from support.web_server import WebServer

import tallyrun

EXAMPLE = Path(__file__).parents[2] / "examples/night"


@pytest.mark.usefixtures("loopback_sources")
def test_it_replays_to_the_same_briefs_and_mails_them():
    feeds = {f"/{it.name}": (200, {}, it.read_bytes()) for it in EXAMPLE.glob("sources/*")}
    with WebServer(feeds) as web, SmtpServer() as smtp:
        smtp.configure()
        for file in Path(shutil.copytree(EXAMPLE / "swarms", "swarms")).iterdir():
            file.write_text(file.read_text().replace("http://127.0.0.1:8765", web.url))
        script = EXAMPLE / "answers.yaml"
        result = tallyrun.run("night", script=script, date="2027-01-04", for_real=True)
    assert result.outcome == "complete", result.notes
    assert len(calls(result)) >= 9
    [mail] = smtp.messages
    for name in ("bakery", "heat-pumps"):
        brief = (EXAMPLE / f"briefs/{name}.md").read_text()
        assert (result.folder / f"briefs/{name}.md").read_text() == brief
        assert brief in body(mail).replace("\r\n", "\n")
    # The second action's price, £3,690, is in its second finding and not in its first.
    top = result.result.partition("## Briefs")[0]
    assert "the like-for-like price is £3,690" in top
