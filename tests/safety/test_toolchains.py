"""Ordinary projects work in the sandbox with no options, with their toolchains under the home."""

import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
from support import coding
from support.pipelines import run, write
from support.repos import repository
from support.web_server import WebServer

from tallyrun import sandbox

pytestmark = pytest.mark.skipif(bool(sandbox.problem()), reason="no working sandbox")

PYTHON_TEST = """
    import socket, unittest, leftpad

    class Test(unittest.TestCase):
        def test_serves(self):
            with socket.create_server(("127.0.0.1", 0)) as server:
                socket.create_connection(("localhost", server.getsockname()[1])).close()
"""
NODE_TEST = """
    require("leftpad");
    require("node:test")("serves", async () => {
      const server = require("node:http").createServer((_, reply) => reply.end());
      await new Promise((ready) => server.listen(0, "127.0.0.1", ready));
      await fetch(`http://127.0.0.1:${server.address().port}`);
      server.closeAllConnections();
      server.close();
    });
"""


def installed(name):
    if not (found := shutil.which(name)):
        pytest.skip(f"no {name}")
    return Path(found).resolve()


def at_home(name, source=None, *, link=False, script=None):
    """A program or a folder of them, where a version manager would put it."""
    path = Path.home() / name
    path.parent.mkdir(parents=True, exist_ok=True)
    if link:
        path.symlink_to(source)
    elif script:
        write(path, f"#!/bin/sh\n{script}\n").chmod(0o755)
    else:
        shutil.copy(source, path)
    return path


def python_at(prefix):
    """A copy of this Python, which finds its library under the prefix."""
    library = Path(os.__file__).parent
    for entry in library.iterdir():
        at_home(f"{prefix}/lib/{library.name}/{entry.name}", entry, link=True)
    return at_home(f"{prefix}/bin/python3", Path(sys.executable).resolve())


@pytest.fixture
def on_path(monkeypatch):
    write(Path.home() / ".cargo/credentials.toml", "CANARY")
    write(Path.home() / ".local/share/notes.txt", "CANARY")

    def put(*programs):
        folders = [str(it.parent) for it in programs]
        monkeypatch.setenv("PATH", os.pathsep.join([*folders, "/usr/bin", "/bin"]))

    return put


@pytest.fixture
def mirror():
    """It has the package `leftpad`, for Python and for Node."""
    wheel, tarball = io.BytesIO(), io.BytesIO()
    with zipfile.ZipFile(wheel, "w") as archive:
        about = "leftpad-1.0.dist-info"
        archive.writestr("leftpad.py", "")
        archive.writestr(
            f"{about}/METADATA", "Metadata-Version: 2.1\nName: leftpad\nVersion: 1.0\n"
        )
        archive.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr(f"{about}/RECORD", "")
    package = {"name": "leftpad", "version": "1.0.0"}
    with tarfile.open(fileobj=tarball, mode="w:gz") as archive:
        for name, text in {"package.json": json.dumps(package), "index.js": ""}.items():
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    with WebServer() as server:
        file = "/leftpad-1.0-py3-none-any.whl"
        versions = {"1.0.0": package | {"dist": {"tarball": f"{server.url}/leftpad.tgz"}}}
        listing = {"name": "leftpad", "dist-tags": {"latest": "1.0.0"}, "versions": versions}
        link = f'<a href="{file}">{file[1:]}</a>'
        server.pages |= {
            "/simple/leftpad/": (200, {"content-type": "text/html"}, link.encode()),
            file: (200, {}, wheel.getvalue()),
            "/leftpad": (200, {"content-type": "application/json"}, json.dumps(listing).encode()),
            "/leftpad.tgz": (200, {}, tarball.getvalue()),
        }
        yield server


def first_test_run(files):
    """What the tests print after `feature`'s set-up. With no answers, the run ends there."""
    repository(files)
    result = coding.scripted("feature", {}, {"request": "x"})
    log = result.folder / "tests/before.log"
    assert log.exists(), result.notes
    return log.read_text()


def confined(command):
    """What a command prints. It also looks for the user's files beside the toolchains."""
    command += " && ! cat ~/.cargo/credentials.toml && ! cat ~/.local/share/notes.txt"
    result = run(json.dumps({"steps": {"a": {"run": command, "sandbox": True}}}))
    assert result.outcome == "complete", result.notes
    return result.result


def test_pyenv_and_a_mirror_in_pip_conf(on_path, mirror):
    python = python_at(".pyenv/versions/3")
    write(Path.home() / ".pyenv/version", "3")
    shim = 'exec "$HOME/.pyenv/versions/$(cat ~/.pyenv/version)/bin/python3" "$@"'
    on_path(at_home(".pyenv/shims/python3", script=shim))
    write(Path.home() / ".config/pip/pip.conf", f"[global]\nindex-url = {mirror.url}/simple\n")
    assert confined("python3 -c 'import sys; print(sys.prefix)'") == str(python.parents[1])
    assert "\nOK" in first_test_run({"requirements.txt": "leftpad", "test_a.py": PYTHON_TEST})


def test_a_mirror_that_is_a_folder_is_readable_with_the_network(tmp_path_factory):
    mirror = tmp_path_factory.mktemp("mirror")
    for name in ("simple/a/index.html", "packages/a.whl", "notes.txt"):
        write(mirror / name, f"{name} ")
    write(Path.home() / ".pip/pip.conf", f"[global]\nindex-url = file://{mirror}/simple/\n")
    look = {"run": f"cd {mirror}; cat simple/a/* packages/* notes.txt; true"}
    result = run(json.dumps({"steps": {"a": look | {"sandbox": {"network": True}}}}))
    assert result.result.split() == ["simple/a/index.html", "packages/a.whl"]


def test_uv_and_a_mirror_in_uv_toml(on_path, mirror):
    python = python_at(".local/share/uv/python/cpython-3")
    uv = at_home(".local/bin/uv", installed("uv"))
    on_path(at_home(".local/bin/python3", python, link=True))
    write(Path.home() / ".config/uv/uv.toml", f'index-url = "{mirror.url}/simple"\n')
    manifest = '[project]\nname = "a"\nversion = "1"\ndependencies = ["leftpad"]\n'
    write("pyproject.toml", manifest)
    subprocess.run([uv, "lock", "--quiet"], check=True)
    mirror.seen.clear()
    assert confined("python3 -c 'import sys; print(sys.prefix)'") == str(python.parents[1])
    assert "\nOK" in first_test_run({"test_a.py": PYTHON_TEST})
    assert mirror.seen and all(it["user-agent"].startswith("uv/") for _, it in mirror.seen)


def test_nvm_and_a_mirror_in_npmrc(on_path, mirror):
    prefix = ".nvm/versions/node/v20"
    npm = installed("npm").parents[1]
    shutil.copytree(npm, Path.home() / prefix / "lib/node_modules/npm")
    at_home(f"{prefix}/bin/npm", "../lib/node_modules/npm/bin/npm-cli.js", link=True)
    on_path(node := at_home(f"{prefix}/bin/node", installed("node")))
    settings = f"registry={mirror.url}/\n{mirror.url.removeprefix('http:')}/:_authToken=for-mirror"
    write(Path.home() / ".npmrc", settings)
    package = {"scripts": {"test": "node --test"}, "dependencies": {"leftpad": "1"}}
    assert confined("node -p process.execPath") == str(node)
    assert " pass 1" in first_test_run({"package.json": package, "a.test.js": NODE_TEST})
    assert mirror.seen[0][1]["authorization"] == "Bearer for-mirror"


def test_rustup(on_path):
    toolchain = ".rustup/toolchains/stable/bin"
    at_home(f"{toolchain}/cargo", installed("cargo"))
    for name in ("rustc", "rustdoc"):
        at_home(f"{toolchain}/{name}", installed(name), link=True)
    # Like the real one, it runs the toolchain's program of the name that it was called by.
    proxy = 'exec "${RUSTUP_HOME:-$HOME/.rustup}/toolchains/stable/bin/${0##*/}" "$@"'
    on_path(at_home(".cargo/bin/rustup", script=proxy))
    for name in ("cargo", "rustc", "rustdoc"):
        at_home(f".cargo/bin/{name}", "rustup", link=True)
    source = '#[test] fn serves() { std::net::TcpListener::bind("127.0.0.1:0").unwrap(); }'
    files = {"Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\n', "src/lib.rs": source}
    assert confined("command -v cargo") == str(Path.home() / ".cargo/bin/cargo")
    assert "test serves ... ok" in first_test_run(files)


def test_go_in_the_home_folder(on_path):
    go = installed("go")
    for entry in go.parents[1].iterdir():
        if entry.name != "bin":
            at_home(f"sdk/go/{entry.name}", entry.resolve(), link=True)
    on_path(at_home("sdk/go/bin/go", go))
    source = 'package a\nimport "testing"\nfunc TestA(t *testing.T) {}\n'
    assert confined("go env GOROOT") == str(Path.home() / "sdk/go")
    assert "--- PASS: TestA" in first_test_run({"go.mod": "module a\n", "a_test.go": source})
