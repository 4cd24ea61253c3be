"""The pages, the actions and who may use them, over HTTP."""

import socket

import httpx2
import psutil
import pytest
from support.pages import markup, parse, run_of_markup, text, texts
from support.pipelines import calls, command, outcomes, run, until, write
from support.serving import Server

import tallyrun
from tallyrun import schedule
from tallyrun.service.history import open_store
from tallyrun.store import tables

ASKING = "steps: {ok: {approve: Send it?}}"


def get(server, path=""):
    return parse(server.client.get(path).raise_for_status().text)


def press(server, result, button, **typed):
    """Submit a run's form as a browser without scripts would."""
    [found] = (it for it in get(server, f"runs/{result.run}").select("button") if it.text == button)
    form = found.find_parent("form")
    hidden = {it["name"]: it["value"] for it in form.select("[type=hidden]")}
    address = server.origin + found.get("formaction", form["action"])
    return server.client.post(address, data=hidden | typed)


def stopped():
    return until(lambda: (it := tallyrun.show()).outcome != "running" and it)


def stranger(method, url, **options):
    return httpx2.request(method, url, trust_env=False, **options)


def test_it_listens_on_loopback_only(server):
    sockets = psutil.Process(server.process.pid).net_connections()
    assert [it.laddr.ip for it in sockets if it.status == "LISTEN"] == ["127.0.0.1"]


def test_nothing_is_shown_or_done_without_the_token(server):
    id, root = run(ASKING).run, server.url.removeprefix(server.origin).strip("/")
    origin = {"Origin": server.origin}
    replies = [
        *(stranger("GET", server.url + it) for it in ("", f"runs/{id}", "spend", "knowledge")),
        stranger("POST", f"{server.url}runs/{id}/cancel", headers=origin),
        stranger("GET", server.url, headers={"Cookie": b"tallyrun=\xff"}),
        *(stranger("POST", server.origin, headers=origin, data={"token": it}) for it in ("", "é")),
    ]
    assert {it.status_code for it in replies} == {401}
    for reply in (*replies, stranger("GET", server.origin)):
        assert root not in reply.text and id not in reply.text and not reply.cookies


def test_the_cookie_is_not_the_token_and_goes_nowhere_else(server):
    cookie = server.welcome.headers["set-cookie"]
    assert server.token not in cookie + server.client.get("").text
    assert "HttpOnly" in cookie and "SameSite=strict" in cookie
    assert f"Path={server.url.removeprefix(server.origin).rstrip('/')};" in cookie


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:9000", 200),
        ("[::1]:9000", 200),
        ("rebound.example", 403),
        ("127.0.0.1.example", 403),
        ("[", 403),
    ],
)
def test_it_answers_to_its_own_names_only(server, host, status):
    assert server.client.get("", headers={"Host": host}).status_code == status


def test_only_a_post_from_its_own_page_acts(server):
    path = f"runs/{run(ASKING).run}/resume"
    for origin in ("http://other.example", "http://127.0.0.1:1", "null", ""):
        assert server.client.post(path, headers={"Origin": origin}).status_code == 403
    assert server.client.get(path).status_code == 405
    assert tallyrun.show().reason == "approval"


def test_no_text_becomes_markup_on_any_page(server):
    result = run_of_markup(markup())
    paths = ["", "knowledge", f"runs/{result.run}", "runs/<img src=x>"]
    paths += [f"runs/{result.run}/call?id={it.id}" for it in calls(result)]
    paths += [f"runs/{result.run}/step?path={it.path}" for it in result.steps]
    paths += [f'{it}?q="><img src=x>&outcome="><img src=x>' for it in ("", "knowledge")]
    for path in paths:
        reply = server.client.get(path)
        page = parse(reply.text)
        assert reply.status_code == (404 if path.startswith("runs/<") else 200)
        assert len(page.select("script")) == 1
        assert not page.select("img, [onerror], [href^=javascript], link[rel=stylesheet]")
        assert "default-src 'none'" in reply.headers["content-security-policy"]


def test_runs_are_searched_filtered_and_paged(server):
    asking = run(ASKING).run
    with open_store() as store, store.transaction() as db:
        row = db.execute(tables.runs.select()).one()._asdict() | {"outcome": "complete"}
        copies = [row | {"id": f"old-{n}", "pipeline": "old", "started": n} for n in range(60)]
        db.execute(tables.runs.insert(), copies)

    def listed(query):
        return texts(get(server, query), ".runs a")

    assert listed("") == [asking, *(f"old-{n}" for n in range(59, 10, -1))]
    assert listed("?page=2") == listed("?page=999") == [f"old-{n}" for n in range(10, -1, -1)]
    assert listed("?page=x") == listed("?page=0") == listed("")
    assert listed("?outcome=paused") == listed("?q=FLOW") == [asking]
    assert listed("?q=%25") == []
    assert get(server, "?q=old").find("a", string="Next")["href"] == "?q=old&page=2"


def test_a_long_run_is_paged_and_its_texts_are_a_link_away(server):
    flow = "inputs: {n: {type: array}}\nsteps: {s: {for_each: n, prompt: 'Item {{ item }}.'}}"
    result = run(flow, {"s[*]": "An answer."}, {"n": list(range(105))})
    page = get(server, f"runs/{result.run}?calls=2")
    assert (len(page.select("#calls details")), len(page.select("#steps td a"))) == (5, 100)
    assert "An answer." not in text(page.select_one("#calls"))
    call = get(server, server.origin + page.select(".call a")[-1]["href"])
    assert texts(call, "pre")[-2:] == [calls(result)[-1].prompt, "An answer."]
    step = get(server, server.origin + page.find("a", string="s[7]")["href"])
    assert texts(step, ".prose") == ["An answer."]
    for missing in ("call?id=999999", "step?path=nope"):
        assert server.client.get(f"runs/{result.run}/{missing}").status_code == 404


def test_a_stopped_run_is_not_sent_again(server):
    path = f"runs/{run(ASKING).run}"
    known = {"If-None-Match": get(server, path).select_one("[name=live]")["data-version"]}
    assert server.client.get(path, headers=known).status_code == 304
    tallyrun.approve()
    assert server.client.get(path, headers=known).status_code == 200


def test_schedules_and_knowledge(server):
    assert "Nothing is scheduled" in text(get(server, "schedules"))
    run("steps: {k: {call: remember, with: {findings: [Cats purr., Dogs bark.]}}}")
    schedule.install("flow.yaml", cron="0 1 * * *", zone="UTC", timer="none", script="answers.yaml")
    assert "0 1 * * * in UTC" in text(get(server, "schedules"))
    assert texts(get(server, "knowledge?q=dog"), ".finding") == ["Dogs bark."]


def test_a_rejection_counts_for_the_text_shown_and_once(server):
    result = run(ASKING)
    stale = press(server, result, "Reject", key="of another text")
    assert stale.status_code == 400 and "has changed" in stale.text
    assert press(server, result, "Reject", comment="Not\r\nyet").status_code == 303
    assert stopped().steps[0].error == "It was rejected: Not\nyet"
    again = server.client.post(f"runs/{result.run}/approve", data={"path": "ok"})
    assert again.status_code == 400 and "not waiting" in again.text


def test_a_resumed_run_outlives_the_server_in_its_own_workspace(monkeypatch):
    write(
        "wait.py", "import os, time\ndef go():\n  while not os.path.exists('go'): time.sleep(.02)"
    )
    flow = "steps: {a: {prompt: x}, b: {call: 'wait.py:go', after: a, limits: {timeout: 60}}}"
    result, go = run(flow, {"a": {"$answer": "Done.", "$usd": 2}}, usd=1), write("go", "").resolve()
    go.unlink()
    monkeypatch.chdir(write("elsewhere/file", "").parent)
    with Server("--allow-host", "Box.example") as own:
        assert own.client.get("", headers={"Host": "box.example"}).status_code == 200
        assert "number of dollars" in press(own, result, "Resume", usd="lots").text
        assert press(own, result, "Resume", usd="3").status_code == 303
    assert own.token not in own.log
    assert tallyrun.show().outcome == "running"
    go.touch()
    assert outcomes(stopped()) == {"a": "complete", "b": "complete"}


def test_a_port_in_use_is_explained():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = command("serve", "--port", taken.getsockname()[1])
    assert done.returncode == 2
    assert "already in use. Choose another with --host or --port." in done.stderr


def test_rounds_and_copied_calls_on_postgres(database, client):
    run_of_markup("A draft.")
    tallyrun.approve()
    tallyrun.resume(from_step="ask")
    assert len(parse(client.get("?q=FLOW").text).select(".runs a")) == 2
    assert texts(parse(client.get("runs/last").text), "#reviews ins") == ["Again."]
