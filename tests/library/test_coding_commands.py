"""Finding a project's commands from what it declares. Each sample is a kind met in the wild."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.pipelines import write

from tallyrun.library.coding.commands import Finder, Source, shell

NODE = '\ufeff{"scripts": {"test": "jest"}}'
MAKE = "install:\r\n\tcp x /usr\r\ndeps test: x\r\n\ttrue\r\n"
PACKAGE = "[build-system]\n[project]\nname = 'a'\n"
EXTRAS = "[project.optional-dependencies]\ndev = ['twine']\ndocs = ['sphinx']\ntests = ['b']\n"
TOX = """[tox]
envlist = {py310, py311, py312}-django52, py{312}-latest, lint, docs
[latest]
deps =
    one-from-git
    another-from-git
[testenv]
setenv = SETTINGS = tests.settings
deps =
    django52: Django>=5.2,<6
    !latest: markdown  # a comment
    latest: {[latest]deps}
    -rrequirements/ci.txt
commands =
    coverage run --source a \\
      ./runtests.py {posargs:tests}
    coverage report
[testenv:lint]
deps = black
commands = black --check --diff {toxinidir}
[testenv:docs]
deps = sphinx
commands = sphinx-build docs out
"""
TOX_TOML = """[dependency-groups]
tests = ['pytest']
[tool.tox.env_run_base]
dependency_groups = ['tests']
commands = [['pytest', '-v', {replace = 'posargs', default = ['tests'], extend = true}]]
[tool.tox.env.typing]
dependency_groups = ['typing']
commands = [['mypy', '--platform=linux'], ['mypy', '--platform=win32']]
"""
HATCH = """[envs.default]
dependencies = ['freezegun']
scripts = {test = 'pytest {args:tests}', release = 'twine upload'}
[envs.lint]
dependencies = ['ruff']
scripts.style = ['ruff check {args:.}']
"""
NOX = """@nox.session
def tests(session):
    session.install("-r", "ci.txt", "pytest")
    session.run("pytest", "unit", *session.posargs)
"""
CI = """jobs:
  test:
    steps:
      - run: |
          bundle exec rspec ${{ matrix.flags }}
          bundle exec rspec
      - run: bundle exec rubocop
      - run: gem publish
"""


def scripts(**named):
    return json.dumps({"scripts": {name.replace("_", ":"): it for name, it in named.items()}})


def found(project, files):
    for name, text in files.items():
        write(name, text)
    finder = Finder(Source(project, project, list(files)))
    tools = [it for each in finder.tools(None) for it in (each, each.otherwise) if it]
    return {
        "setup": "\n".join(it for language in finder.languages for it in language.setup),
        "tests": [it for each in finder.languages for it in [*each.tests, *each.usual_tests][:1]],
        "tool_setup": "\n".join(it.setup for it in tools),
        **{
            kind: [command for it in tools for command in getattr(it, kind)]
            for kind in ("fixers", "checks", "hooks")
        },
    }


SAMPLES = {
    "nothing": ({"README.md": ""}, {"tests": [], "checks": []}),
    "npm": ({"package.json": NODE}, {"setup": "--no-package-lock", "tests": ["npm test"]}),
    "yarn": ({"package.json": NODE, "yarn.lock": ""}, {"setup": "yarn", "tests": ["yarn test"]}),
    "pnpm workspace": (
        {
            "package.json": "{}",
            "pnpm-workspace.yaml": "",
            "a/package.json": scripts(test="vitest", format="ours", lint="eslint"),
            "a/fixture/package.json": "{",
        },
        {
            "setup": "pnpm install",
            "tests": ["pnpm -r run test"],
            "fixers": ["pnpm -r run format"],
            "checks": ["pnpm -r run lint"],
        },
    ),
    "scripts by what they do": (
        {
            "package.json": scripts(
                test="npm run types && xo && ava",
                pretest="tsc",
                types="tsc --noEmit",
                lint="biome lint --write --unsafe",
                prettier_check="prettier --write .",
                format="our-formatter",
            )
        },
        {
            "tests": ["npm run pretest && ava"],
            "checks": ["npm run types", "xo"],
            "fixers": ["npm run prettier:check", "npm run format"],
        },
    ),
    "make": ({"Makefile": MAKE}, {"setup": "make deps", "tests": ["make test"]}),
    "make beside npm": ({"package.json": "{}", "Makefile": MAKE}, {"tests": ["make test"]}),
    "make that needs Docker": (
        {
            "test_a.py": "",
            "Makefile": "test:\n\tdocker compose run app pytest\nlint:\n\t$(RUN) mypy",
        },
        {"tests": ["python -m pytest"], "checks": ["make lint"]},
    ),
    "go": (
        {"go.mod": "", "Makefile": MAKE},
        {"tests": ["go test ./..."], "fixers": ["go fmt ./..."], "checks": ["go vet ./..."]},
    ),
    "cargo": (
        {
            "Cargo.toml": "",
            "AGENTS.md": "Run `cargo test my::one` or `cargo clippy -- -D warnings`.",
        },
        {
            "tests": ["cargo test --workspace --no-fail-fast"],
            "checks": ["cargo clippy -- -D warnings"],
        },
    ),
    "only CI": (
        {".github/workflows/ci.yml": CI},
        {"tests": ["bundle exec rspec"], "checks": ["bundle exec rubocop"]},
    ),
    "unittest": (
        {"tests/test_a.py": "TestCase"},
        {"tests": ["python -m unittest discover -s tests"]},
    ),
    "django": ({"manage.py": "", "a/tests.py": ""}, {"tests": ["python manage.py test --noinput"]}),
    "two languages": (
        {"requirements.txt": "", "test_a.py": "", "package.json": NODE},
        {"setup": "-r requirements.txt", "tests": ["python -m pytest", "npm test"]},
    ),
    "no tools for documents or releases": (
        {"pyproject.toml": PACKAGE + EXTRAS},
        {"setup": "install -q -e '.[tests]' pytest"},
    ),
    "poetry": ({"pyproject.toml": "", "poetry.lock": ""}, {"setup": "poetry install"}),
    "tox": (
        {"pyproject.toml": PACKAGE, "tox.ini": TOX.replace("\n", "\r\n"), "requirements.txt": ""},
        {
            "setup": "install -q -e . 'Django>=5.2,<6' markdown -r requirements/ci.txt pytest",
            "tests": ["SETTINGS=tests.settings coverage run --source a ./runtests.py tests"],
            "fixers": ["SETTINGS=tests.settings black ."],
            "tool_setup": "install -q black",
        },
    ),
    "uv and tox": (
        {"pyproject.toml": TOX_TOML, "uv.lock": ""},
        {
            "setup": "uv sync -q --inexact --no-default-groups --group=tests",
            "tests": ["pytest -v tests"],
            "checks": ["mypy --platform=linux"],
        },
    ),
    "a command that only tox can fill in": (
        {
            "tox.toml": "env_run_base.commands = [['pytest', '--junitxml', '{work_dir}/a', 'x']]",
            "test_a.py": "",
        },
        {"tests": ["python -m pytest"]},
    ),
    "hatch": (
        {"pyproject.toml": PACKAGE, "hatch.toml": HATCH},
        {"setup": "-e . freezegun", "tests": ["pytest tests"], "fixers": ["ruff check . --fix"]},
    ),
    "nox": (
        {"pyproject.toml": PACKAGE, "noxfile.py": NOX},
        {"setup": "-e . -r ci.txt pytest", "tests": ["pytest unit"]},
    ),
    "configured tools": (
        {"pyproject.toml": "[tool.mypy]\nfiles = 'src'", ".flake8": ""},
        {"checks": ["flake8 $(git ls-files '*.py' | cut -d/ -f1 | uniq)", "mypy"]},
    ),
    "pre-commit": (
        {
            "pyproject.toml": "[tool.ruff]\nfix = true",
            ".pre-commit-config.yaml": "repos:\n- rev: abc  # frozen: v0.9.1\n  hooks: [id: ruff]",
        },
        {"hooks": ["pre-commit run"], "checks": ["ruff check ."], "tool_setup": "ruff==0.9.1"},
    ),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_commands_are_found(project, name):
    files, expected = SAMPLES[name]
    commands = found(project, files)
    for key, value in expected.items():
        assert value in commands[key] if isinstance(value, str) else commands[key] == value


def test_a_private_index_of_pips_is_not_passed_over(project, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", "https://mirror.example/simple")
    assert "uv " not in found(project, {"pyproject.toml": PACKAGE})["setup"]


@pytest.mark.parametrize(
    ("line", "tests", "fixers", "checks"),
    [
        ("pytest; ruff check", ["pytest"], ["ruff check --fix"], ["ruff check"]),
        ("black . && pytest -k 'a; mypy'", ["pytest -k 'a; mypy'"], ["black ."], []),
        ("cd a && mypy .\npytest", ["cd a && pytest"], [], ["cd a && mypy ."]),
        ("pytest || mypy .", ["pytest || mypy ."], [], []),
        ("for it in a b; do mypy $it; done", ["for it in a b; do mypy $it; done"], [], []),
    ],
)
def test_fixers_and_checks_are_taken_out_of_a_test_command(line, tests, fixers, checks):
    assert shell.sort(line) == shell.Sorted(tests, fixers, checks)


@given(st.lists(st.sampled_from(["a", "b c", " ", ";", "&&", "'", '"', "(", ")", "\n", "\\"])))
def test_splitting_loses_no_word(words):
    line = "".join(words)
    assert [it for it in "".join(shell.split(line)) if it.isalpha()] == [
        it for it in line if it.isalpha()
    ]


@pytest.mark.parametrize(
    "files",
    [
        {"tox.ini": "[testenv]\ndeps = {[testenv]deps}\nbroken"},
        {"tox.toml": "env = 3\nenv_run_base = {commands = 1, deps = {}}"},
        {"hatch.toml": "envs = {default = [], lint = {scripts = {lint = 1}}}"},
        {"noxfile.py": "def ("},
        {".pre-commit-config.yaml": "repos: [1, {hooks: 2}"},
        {".github/workflows/a.yml": "&a {run: [*a, 1], jobs: *a}"},
        {"package.json": '{"scripts": []}'},
        {"Makefile": "lint: lint\n"},
    ],
)
def test_a_broken_file_of_another_tool_is_passed_over(project, files):
    assert found(project, {"test_a.py": "", **files})["tests"] == ["python -m pytest"]
