import hmac
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from starlette.testclient import TestClient
from support.pipelines import command, until, write
from support.serving import Server

import tallyrun
from tallyrun import settings
from tallyrun.service.history import open_store
from tallyrun.web import hooks
from tallyrun.web.access import Access
from tallyrun.web.app import App

TOKEN = "0123456789abcdef0123"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
FLOW = """
    inputs:
      text:
      shell: {default: "true", user_only: true}
      usd: {default: 1}
    limits: {usd: "{{ usd }}"}
    steps: {a: {value: "{{ text }}"}}
"""


@pytest.fixture
def client(project, monkeypatch):
    monkeypatch.setenv("TALLYRUN_HOOK_TOKEN", TOKEN)
    write("pipelines/echo.yaml", FLOW), write("pipelines/other.yaml", FLOW)
    with open_store() as store:
        listed = hooks.Hooks(store, settings.load(project), ["echo"])
        yield TestClient(App(store, Access(["testserver"]), listed))


def result_of(answer):
    return until(lambda: tallyrun.show(answer.json()["run"]).result)


def test_deliveries_with_one_key_start_one_run_and_the_body_stays_text(client):
    with Server("--hook", "echo") as server, ThreadPoolExecutor() as pool:
        headers = {**BEARER, "Idempotency-Key": "k", "Host": "tunnel.example"}
        request = {"json": {"text": "{{ shell }}"}, "headers": headers}
        url = f"{server.origin}/hooks/echo"
        answers = list(pool.map(lambda _: server.client.post(url, **request), range(3)))
    assert sorted(it.status_code for it in answers) == [200, 200, 202]
    assert len({it.json()["run"] for it in answers}) == 1
    assert result_of(answers[0]) == "{{ shell }}"


def test_a_signed_payload_is_one_input_and_cannot_be_replayed(client, monkeypatch):
    def post(body, signed):
        signature = f"sha256={hmac.new(TOKEN.encode(), signed, 'sha256').hexdigest()}"
        headers = {"X-Hub-Signature-256": signature, "Idempotency-Key": str(id(object()))}
        return client.post("/hooks/echo?input=text", content=body, headers=headers)

    monkeypatch.setattr(hooks, "MAX_STARTS", 1)
    body = b'{"shell": "rm"}'
    assert json.loads(result_of(post(body, body))) == {"shell": "rm"}
    assert (post(body, body).status_code, post(b"{}", body).status_code) == (200, 401)
    refused = post(b"{}", b"{}")
    assert refused.status_code == 429 and 0 < int(refused.headers["retry-after"]) <= 61


def test_a_payload_may_come_in_a_form_as_github_sends_it_by_default(client):
    event = {"title": "1 + 1 & 조류"}
    form = {"payload": json.dumps(event, ensure_ascii=False)}
    answer = client.post("/hooks/echo?input=text", data=form, headers=BEARER)
    assert json.loads(result_of(answer)) == event


@pytest.mark.parametrize(
    ("path", "body", "headers", "status", "said"),
    [
        ("echo", '{"text": "x"}', {}, 401, "Bearer"),
        ("absent", "", {"Authorization": "Bearer x"}, 401, "Bearer"),
        ("other", '{"text": "x"}', BEARER, 404, "echo"),
        ("echo", '{"text": "x", "shell": "rm"}', BEARER, 400, "Only the user"),
        ("echo?input=shell", '"rm"', BEARER, 400, "Only the user"),
        ("echo", '{"text": "x", "usd": 9}', BEARER, 400, "only the user can raise"),
        ("echo", "{}", BEARER, 400, "text"),
        ("echo", "[]", BEARER, 400, "?input=NAME"),
        pytest.param("echo", "[" * 99_999, BEARER, 400, "JSON", id="deep"),
        pytest.param("echo", " " * (2**20 + 1), BEARER, 413, "bytes", id="large"),
    ],
)
def test_what_is_refused_starts_nothing(client, path, body, headers, status, said):
    answer = client.post(f"/hooks/{path}", content=body, headers=headers)
    assert answer.status_code == status and said in answer.json()["error"]
    with pytest.raises(tallyrun.UsageError, match="no run"):
        tallyrun.show()


def test_hooks_need_a_token():
    done = command("serve", "--port", 0, "--hook", "lecture")
    assert done.returncode == 2 and "hook_token" in done.stderr
