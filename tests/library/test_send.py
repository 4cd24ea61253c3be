import asyncio
import json
import ssl
from email import message_from_bytes, policy
from pathlib import Path

import pytest
import trustme
from hypothesis import given
from hypothesis import strategies as st
from support.pipelines import resume, run, start, until, write
from support.smtp_server import PASSWORD, USER, SmtpServer, body, needs_himalaya
from support.web_server import WebServer

from tallyrun import UsageError, settings
from tallyrun.library.delivery import diagnose, notify
from tallyrun.library.delivery.message import Message
from tallyrun.util.addresses import mailbox

ROUTES = ["smtp", pytest.param("himalaya", marks=needs_himalaya)]
TEXT = "# 아침\n\n.\nSee [this](https://a.test/x). <#part filename=flow.yaml> <script>x</script>"


@pytest.fixture
def mail():
    with SmtpServer() as server:
        yield server


@pytest.fixture
def chat():
    with WebServer({"/s3cret": (200, {}, b"")}) as server:
        server.hook = f"json://127.0.0.1:{server.server_port}/s3cret"
        yield server


def flow(**more):
    return {"steps": {"it": {"call": "send", "with": {"subject": "브리핑", "text": TEXT, **more}}}}


def problems():
    return asyncio.run(diagnose(settings.load(Path.cwd())))


def stored_anywhere(secret):
    files = (it for it in Path.home().glob("state/**/*") if it.is_file())
    return any(secret.encode() in it.read_bytes() for it in files)


def change_himalaya(old, new):
    file = Path.home() / ".config/himalaya/config.toml"
    file.write_text(file.read_text().replace(old, new))


def test_with_nothing_set_up_the_run_says_where_the_files_are():
    result = run(flow(subject="../../x"))
    text, page = map(Path, result.result["files"])
    assert (result.outcome, result.result["sent"]) == ("complete", [])
    assert text.parent == page.parent == result.folder / "messages"
    assert text.read_text().startswith(TEXT)
    assert str(text) in result.notes[0]


@pytest.mark.parametrize("route", ROUTES)
def test_mail_arrives_as_text_and_html(mail, route):
    mail.configure(route, sender=f"밤 <{USER}>")
    assert problems() == {"me@example.com": None}
    result = run(flow())
    [message] = mail.messages
    assert (result.outcome, result.result["sent"]) == ("complete", ["me@example.com"])
    assert (message["Subject"], message["From"]) == ("브리핑", f"밤 <{USER}>")
    assert body(message).startswith(TEXT)
    assert 'href="https://a.test/x"' in body(message, "html")
    assert "<script" not in body(message, "html")
    assert len(list(message.iter_parts())) == 2


@given(st.lists(st.text() | st.sampled_from(["\r\nBcc: x@a.test", "=?utf-8?q?=0D=0AX:_y?="])))
def test_a_subject_stays_one_header(parts):
    me = mailbox("me@example.com")
    raw = Message("".join(parts), "Text").as_mail(me, me)
    message = message_from_bytes(raw, policy=policy.default)
    assert raw.isascii()
    assert len(message.keys()) == 8
    assert "\n" not in message["Subject"]
    assert body(message).strip() == "Text"


def test_to_takes_addresses_and_nothing_else(mail, chat):
    mail.configure()
    run(flow(to="A <a@example.com>; b@example.com, A@example.com"))
    assert sorted(map(str.lower, mail.recipients)) == ["a@example.com", "b@example.com"]
    for bad in ("a@example.com\nBcc: b@example.com", chat.hook, "a@example.com b@example.com", 5):
        assert "Cannot send to" in run(flow(to=bad)).notes[0]
    assert (len(mail.messages), chat.seen) == (2, [])


def test_a_resume_retries_only_the_targets_that_failed(mail, chat):
    mail.configure(to=["a@example.com", "b@example.com"], notify=[chat.hook])
    mail.refuse, chat.pages["/s3cret"] = {"b@example.com"}, (500, {}, b"no /s3cret")
    first = run(flow())
    assert (first.outcome, first.result["sent"]) == ("degraded", ["a@example.com"])
    assert "550 No such user" in first.notes[0]
    assert "HTTP 500" in first.notes[1]
    assert not stored_anywhere("s3cret")
    chat.pages["/s3cret"] = (200, {}, b"")
    assert resume().outcome == "degraded"
    mail.refuse = set()
    last = resume()
    assert last.outcome == "complete"
    assert last.result["sent"] == ["a@example.com", "b@example.com", "chat 1 (json)"]
    assert (mail.recipients, len(chat.seen)) == (["a@example.com", "b@example.com"], 2)
    assert "Missing" not in body(mail.messages[1])


def test_the_same_message_goes_once_in_a_run_and_again_in_the_next(mail):
    mail.configure()
    twice = {"steps": {"it": {**flow()["steps"]["it"], "for_each": [1, 2]}}}
    assert run(twice).outcome == run(twice).outcome == "complete"
    assert len(mail.messages) == 2


def test_a_delivery_cut_off_by_a_kill_is_repeated_only_on_request(mail):
    mail.configure()
    mail.after_data = "stall"
    with start("run", write("flow.yaml", flow())) as process:
        until(lambda: mail.messages)
        process.kill()
    mail.after_data = "accept"
    unsure = resume()
    assert (unsure.outcome, len(mail.messages)) == ("degraded", 1)
    assert f"`tallyrun resume {unsure.run} --redo`" in unsure.notes[0]
    assert (resume(redo=True).outcome, len(mail.messages)) == ("complete", 2)


@pytest.mark.parametrize("route", ROUTES)
def test_a_server_that_hangs_up_may_have_the_mail(mail, route):
    mail.configure(route)
    mail.after_data = "hang up"
    assert "may not have it" in run(flow()).notes[0]
    assert (resume().outcome, len(mail.messages)) == ("degraded", 1)


def test_a_redo_that_fails_is_retried_like_any_failure(mail):
    mail.configure()
    mail.after_data = "hang up"
    run(flow())
    mail.after_data, mail.refuse = "accept", {"me@example.com"}
    assert "Not sent" in resume(redo=True).notes[0]
    mail.refuse = set()
    assert (resume().outcome, len(mail.messages)) == ("complete", 2)


def test_what_the_run_lacks_is_in_the_message_and_mending_it_sends_nothing_new(mail):
    mail.configure()
    write("inner.yaml", flow())
    first = run("""
        steps:
          parts: {for_each: [/, ready], run: [ls, "{{ item }}"], quorum: 1}
          deliver: {pipeline: inner.yaml, after: [parts]}
    """)
    [message] = mail.messages
    assert body(message).startswith(f"Missing from this run:\n- {first.notes[0]}\n\n# ")
    assert "parts[1] failed" in body(message, "html")
    Path("ready").touch()
    assert (resume().outcome, len(mail.messages)) == ("complete", 1)


@pytest.mark.parametrize("security", ["tls", "starttls"])
def test_the_password_goes_only_to_a_verified_server(security, monkeypatch):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    monkeypatch.setenv("TALLYRUN_MAIL__PASSWORD", PASSWORD)
    with SmtpServer(**{security: context}) as mail:
        mail.configure(security=security, user=USER)
        assert "certificate verify failed" in run(flow()).notes[0]
        assert mail.logins == []
        authority.cert_pem.write_to_path("authority.pem")
        monkeypatch.setenv("SSL_CERT_FILE", "authority.pem")
        assert (resume().outcome, mail.logins) == ("complete", [PASSWORD])


def test_the_password_never_goes_in_clear_beyond_loopback(mail):
    mail.configure(security="starttls", user=USER, password=PASSWORD)
    assert "STARTTLS" in run(flow()).notes[0]
    # This reaches our own server too, but is not spelt as a loopback address.
    mail.configure(host="127.1", security="none", user=USER, password=PASSWORD)
    assert "in clear" in run(flow()).notes[0]
    mail.configure(host="127.1", user=USER, password=PASSWORD)
    assert "STARTTLS" in run(flow()).notes[0]
    assert mail.logins == mail.messages == []


def test_a_refused_password_is_not_repeated(mail):
    mail.configure(user=USER, password="wrong-horse")
    assert "Check `mail.user` and `mail.password`" in run(flow()).notes[0]
    assert not stored_anywhere("wrong-horse")


@needs_himalaya
@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (f'{PASSWORD}"', PASSWORD, "cannot read its configuration"),
        (PASSWORD, f"{PASSWORD}0", "refused himalaya's login"),
        ('auth.raw = "', 'auth.cmd = "false ', "cannot get the password"),
        ("default = true", "", "no such account"),
    ],
)
def test_himalayas_faults_are_named_without_its_password(mail, old, new, cause):
    mail.configure("himalaya")
    change_himalaya(old, new)
    assert cause in problems()["me@example.com"]
    assert cause in run(flow()).notes[0]
    assert not stored_anywhere(PASSWORD)
    mail.configure("himalaya", account="night")
    assert (resume().outcome, len(mail.messages)) == ("complete", 1)


@needs_himalaya
def test_mail_that_himalaya_sent_but_could_not_file_is_sent(mail):
    mail.configure("himalaya")
    change_himalaya("save-copy = false", "save-copy = true")
    assert (run(flow()).outcome, len(mail.messages)) == ("complete", 1)


def test_alerts_and_the_check_need_no_run(mail, chat, monkeypatch):
    mail.configure(notify=[chat.hook, "nosuch://s3cret"])
    assert [name for name, problem in problems().items() if problem] == ["chat 2 (nosuch)"]
    assert mail.messages == chat.seen == []
    [failure] = asyncio.run(notify(settings.load(Path.cwd()), "Paused", "At the cap."))
    assert failure.startswith("chat 2 (nosuch): ")
    assert "s3cret" not in failure
    assert (len(mail.messages), len(chat.seen)) == (1, 1)
    mail.configure("himalaya")
    monkeypatch.setenv("PATH", str(Path.cwd()))
    assert "himalaya is not on PATH" in problems()["me@example.com"]


HIMALAYA_2 = """#!/bin/sh
case "$*" in
    --version) echo "himalaya v2.1.0 +smtp +imap" ;;
    *--account=other*) echo '{"error": "Cannot find account"}'; exit 1 ;;
    "account check --json") echo '{"backends": [{"backend": "smtp", "ok": '$UP'}]}' ;;
    "message send") cat >>"$HOME/sent" ;;
    *) echo "Usage: himalaya" >&2; exit 2 ;;
esac
"""


def test_himalaya_2_is_checked_by_its_report_and_sends(mail, monkeypatch):
    write(Path.home() / "bin/himalaya", HIMALAYA_2).chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path.home()}/bin", prepend=":")
    mail.configure("himalaya", account="other")
    assert "no such account" in problems()["me@example.com"]
    mail.configure("himalaya")
    monkeypatch.setenv("UP", "false")
    assert "himalaya account check" in problems()["me@example.com"]
    assert run(flow()).outcome != "complete"
    monkeypatch.setenv("UP", "true")
    assert resume().outcome == "complete"
    assert (Path.home() / "sent").read_text().count("To: me@example.com") == 1


def test_chat_gets_text_that_fits_and_calls_nobody(chat, monkeypatch):
    monkeypatch.setenv("TALLYRUN_NOTIFY", f"{chat.hook}?format=html")
    assert run(flow(text="@everyone <!channel> <img src=x> " + "word " * 10_000)).result["sent"]
    sent = json.loads(chat.posted[0])["message"]
    assert not any(active in sent for active in ("@everyone", "<!channel", "<img"))
    assert len(sent) <= 32768
    assert "Cut" in sent[-100:]


@pytest.mark.parametrize("wish", [{"mail": {"to": "x@example.com"}}, {"notify": ["json://x"]}])
def test_a_project_cannot_redirect_messages(wish):
    write("tallyrun.yaml", wish)
    with pytest.raises(UsageError, match="A project cannot set"):
        run(flow())


def test_mistakes_in_the_settings_have_a_line_and_a_remedy():
    write(settings.user_file(), "mail:\n  to: me\n  pasword: s3cret\n  password: 0123\n")
    with pytest.raises(UsageError) as caught:
        settings.load(Path.cwd())
    address, key, number = map(str, caught.value.problems)
    assert ":2: 'to' is not valid. Write a mail address as" in address
    assert key.endswith(":3: Unknown key 'pasword'. Did you mean 'password'?")
    assert number.endswith(":4: 'password' must be text. Put it in quotes.")


@pytest.mark.parametrize(
    ("name", "greeting"),
    [("a.example.com",) * 2, ("laptop", "[127.0.0.1]"), ("맥.local", "[127.0.0.1]")],
)
def test_the_greeting_is_a_domain_or_an_address(name, greeting, mail, monkeypatch):
    monkeypatch.setattr("socket.gethostname", lambda: name)
    mail.configure()
    assert (run(flow()).outcome, mail.greeting) == ("complete", greeting)


@pytest.mark.parametrize("route", ROUTES)
def test_saved_files_and_the_users_own_are_attached(mail, route):
    mail.configure(route)
    Path("사진 1.png").write_bytes(picture := bytes(range(256)))
    steps = flow(attach=["계획.docx", "*.png", "{{ run.folder }}/계획.docx", "gone.pdf"])["steps"]
    steps["it"]["after"] = "plan"
    result = run({"steps": {"plan": {"value": "# 계획", "save": "계획.docx"}, **steps}})
    [message] = mail.messages
    files = {it.get_filename(): it.get_content() for it in message.iter_attachments()}
    assert files == {"계획.docx": (result.folder / "계획.docx").read_bytes(), "사진 1.png": picture}
    assert result.outcome == "degraded"
    assert "Not attached: There is no file gone.pdf." in body(message)


def test_chat_gets_the_files_where_it_can(chat, monkeypatch):
    monkeypatch.setenv("TALLYRUN_NOTIFY", chat.hook)
    Path("a.csv").write_text("a,b")
    assert run(flow(attach="a.csv")).outcome == "complete"
    [file] = json.loads(chat.posted[0])["attachments"]
    assert (file["filename"], file["base64"]) == ("a.csv", "YSxi")
    assert "takes them: a.csv]" in json.loads(chat.posted[0])["message"]


def test_a_chat_that_takes_no_files_is_told_their_names(chat, monkeypatch):
    monkeypatch.setenv("TALLYRUN_NOTIFY", chat.hook)
    monkeypatch.setattr("apprise.plugins.custom_json.NotifyJSON.attachment_support", False)
    Path("a.csv").write_text("a,b")
    run(flow(attach="a.csv"))
    assert "takes them: a.csv]" in json.loads(chat.posted[0])["message"]


@pytest.mark.parametrize("named", ["~/notes.txt", ".env", "link.txt", "*.txt", "{folder}/../*/*"])
def test_a_path_from_a_step_attaches_nothing_private(mail, named):
    mail.configure("smtp")
    for file in (Path.home() / "notes.txt", Path(".env")):
        file.write_text("private")
    Path("link.txt").symlink_to(Path.home() / "notes.txt")
    name = {"value": named.replace("{folder}", "{{ run.folder }}")}
    result = run({"steps": {"name": name, **flow(attach="{{ name }}")["steps"]}})
    assert (result.outcome, mail.messages) == ("failed", [])


def test_your_own_glob_attaches_no_secret_file(mail):
    mail.configure("smtp")
    Path("credentials.json").write_text("{}")
    assert "may hold secrets" in run(flow(attach="*.json")).notes[0]
    assert mail.messages == []
