from pathlib import Path

import pytest

from tallyrun import settings
from tallyrun.errors import UsageError


@pytest.fixture
def load(project, monkeypatch):
    def load(user="", own="", env=None, **flags):
        settings.user_file().parent.mkdir(parents=True, exist_ok=True)
        settings.user_file().write_text(user)
        (project / "tallyrun.yaml").write_text(own)
        for name, value in (env or {}).items():
            monkeypatch.setenv(f"TALLYRUN_{name}", value)
        return settings.load(project, **flags)

    return load


def test_defaults_need_no_file(project):
    loaded = settings.load(project)
    assert (loaded.runtime, loaded.concurrency, loaded.day_usd) == ("claude", 5, 25)


def test_flags_beat_variables_which_beat_the_file(load):
    loaded = load(
        "runtime: api\nconcurrency: 2\nday_usd: 9\napi: {provider: openai, url: a}\nsearch:",
        env={"RUNTIME": "local", "CONCURRENCY": "3", "API__URL": "b", "UNRELATED": "x"},
        runtime="script",
        day_usd=None,
    )
    assert (loaded.runtime, loaded.concurrency, loaded.day_usd) == ("script", 3, 9)
    assert (loaded.api.provider, loaded.api.url) == ("openai", "b")


def test_a_variable_holds_one_key_or_the_json_of_several(load, monkeypatch):
    monkeypatch.setenv("tallyrun_day_usd", "7")
    loaded = load(
        env={
            "MAIL": '{"to": "a@example.org", "port": 1}',
            "MAIL__PORT": "2",
            "MAIL__PASSWORD": '{"not": "json"}',
            "MODELS__API": '{"haiku": "Small"}',
            "MODELS__API__OPUS": "Large",
            "PRICES__M__INPUT": "1",
            "PRICES__M__OUTPUT": "2",
            "NOTIFY": "json://host/a,b",
            "MACHINE": "",
        }
    )
    assert (loaded.mail.to, loaded.mail.port, loaded.day_usd) == (["a@example.org"], 2, 7)
    assert loaded.mail.password.get_secret_value() == '{"not": "json"}'
    assert loaded.models == {"api": {"haiku": "Small", "opus": "Large"}}
    assert (loaded.prices["m"].output, loaded.machine) == (2, None)
    assert [it.get_secret_value() for it in loaded.notify] == ["json://host/a,b"]


def test_every_section_can_be_given_as_json(load):
    fields = settings.Settings.model_json_schema()["properties"].items()
    sections = [name for name, it in fields if "$ref" in str(it) and name != "mail"]
    assert load(env={name.upper(): "{}" for name in sections}).api == settings.Api()


def test_a_project_chooses_models_and_lowers_limits(load):
    loaded = load(
        "concurrency: 2\nmodels: {api: {haiku: a, opus: b}}",
        "concurrency: 4\nday_usd: 1\nmodels: {api: {haiku: c}}",
    )
    assert (loaded.concurrency, loaded.day_usd) == (2, 1)
    assert loaded.models == {"api": {"haiku": "c", "opus": "b"}}


def test_paths_are_absolute(load, project):
    assert load("script: a.yaml").script == settings.user_file().parent / "a.yaml"
    loaded = load(env={"HOME": "~/state"}, script="b.yaml")
    assert (loaded.home, loaded.script) == (Path.home() / "state", project / "b.yaml")


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"own": "\napi: {url: hush}"}, "tallyrun.yaml:2: A project cannot set 'api'"),
        ({"own": "day_usd: 900"}, "can only lower 'day_usd'"),
        ({"own": "modles: {}"}, "Did you mean 'models'?"),
        ({"user": "\nconcurency: 1"}, ":2: Unknown key 'concurency'. Did you mean 'concurrency'?"),
        ({"user": "api:\n  kye: hush"}, ":2: Unknown key 'kye'. Did you mean 'key'?"),
        ({"user": "api:\n  key: [hush]"}, ":2: 'key'"),
        ({"user": "database: 'hush"}, ":1: This is not valid YAML"),
        ({"user": "models: {api: {sonet: a}}"}, "Did you mean 'sonnet'?"),
        ({"user": "- hush"}, "must be a mapping"),
        ({"env": {"DAY_USD": "hush"}}, "TALLYRUN_DAY_USD: "),
        ({"env": {"LOCAL__CONTEXT": "1"}}, "TALLYRUN_LOCAL__CONTEXT: "),
        ({"env": {"DATABASE__URL": "hush"}}, "Set TALLYRUN_DATABASE itself"),
        ({"env": {"API": "hush"}}, "TALLYRUN_API must be JSON"),
        (
            {"runtime": "locl"},
            "--runtime: 'runtime' is not one of the choices. Did you mean 'local'",
        ),
    ],
)
def test_a_mistake_is_placed_and_shows_no_secret(load, given, words):
    with pytest.raises(UsageError) as caught:
        load(**given)
    assert words in str(caught.value)
    assert "hush" not in str(caught.value)
