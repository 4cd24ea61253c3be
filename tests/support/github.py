"""GitHub for the real `gh` and git, after the REST documentation of issues, comments and pulls.

`gh` is set to send every request to this server's Unix socket, whatever the host. Git may use only
SSH, and its `ssh` is a script that serves bare repositories from a folder.
"""

import json
import re
import socketserver
import tempfile
import threading
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from support.pipelines import write
from support.repos import git

TOKEN = "ghs_0123456789dummy"
LOGIN = "github-actions[bot]"
NAME = "acme/app"
PAGE = f"https://github.com/{NAME}"


class GitHub(socketserver.ThreadingUnixStreamServer):
    """Hosts the repository in the current folder, as its `origin`."""

    def __init__(self, monkeypatch):
        self._scratch = tempfile.TemporaryDirectory(dir="/tmp")  # a socket's path must be short
        socket = f"{self._scratch.name}/socket"
        super().__init__(socket, _Handler)
        self.issues, self.pulls, self.comments = {}, {}, []
        self.requests = []  # (method, host, path)
        self.after_write = lambda: None  # may return a status to answer with instead
        self.folder = Path.home() / "github"
        self.bare = self.fork(NAME)
        write(Path.home() / ".config/gh/config.yml", f"http_unix_socket: {socket}\nversion: 1\n")
        ssh = write(Path.home() / "ssh", f'#!/bin/sh\ncd "{self.folder}" && eval "$2"\n')
        ssh.chmod(0o755)
        variables = {"GIT_SSH": str(ssh), "GIT_SSH_VARIANT": "simple", "GIT_ALLOW_PROTOCOL": "ssh"}
        git("remote", "add", "origin", f"git@github.com:{NAME}.git")
        for name, value in (variables | {"GH_TOKEN": TOKEN}).items():
            monkeypatch.setenv(name, value)
        git("push", "-qu", "origin", "main")

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
        self._scratch.cleanup()

    def handle_error(self, *_):
        """A test may kill the client."""

    def fork(self, name):
        git("init", "-q", "--bare", "-b", "main", str(bare := self.folder / f"{name}.git"))
        return bare

    @property
    def writes(self):
        return [it for it in self.requests if it[0] != "GET" and it[2] != "/graphql"]

    def propose(self, number, files, body=None):
        """A stranger's pull request, or a new commit on it. Only GitHub has the commit."""
        clone = self.folder / f"stranger{number}"
        if not clone.exists():
            git("clone", "-q", f"git@github.com:{NAME}.git", str(clone))
        for name, text in files.items():
            write(clone / name, text)
        git("add", "-A", cwd=clone), git("commit", "-qm", "Theirs", cwd=clone)
        git("push", "-q", "origin", f"HEAD:refs/pull/{number}/head", cwd=clone)
        self._add_pull(number, "A change", body, "stranger:x", git("rev-parse", "HEAD", cwd=clone))

    def _add_pull(self, number, title, body, label, sha, base="main", draft=False):
        about = {"number": number, "title": title, "body": body, "state": "open", "draft": draft}
        self.issues[number] = about | {"pull_request": {"html_url": f"{PAGE}/pull/{number}"}}
        tip = git("rev-parse", base, cwd=self.bare)
        self.pulls[number] = about | {
            "html_url": f"{PAGE}/pull/{number}",
            "head": {"label": label, "sha": sha, "repo": None},  # as when the fork was deleted
            "base": {"ref": base, "sha": tip, "repo": {"full_name": NAME}},
        }
        return self.pulls[number]

    def comment(self, number, login, body):
        id = 2**32 + len(self.comments)
        url = f"{PAGE}/pull/{number}#issuecomment-{id}"
        user = login and {"login": login}
        self.comments.append({"id": id, "on": number, "user": user, "body": body, "html_url": url})
        return self.comments[-1]

    def answer(self, method, path, query, body):
        numbered = re.search(r"/(\d+)", path)
        number = numbered and int(numbered[1])
        match method, re.sub(r"/\d+", "/N", path.removeprefix(f"/repos/{NAME}")):
            case "POST", "/graphql" if "viewer" in body["query"]:
                return 200, {"data": {"viewer": {"login": LOGIN}}}
            case "GET", "":
                return 200, {"full_name": NAME, "html_url": PAGE, "default_branch": "main"}
            case "GET", "/issues/N" if number in self.issues:
                return 200, self.issues[number]
            case "GET", "/pulls/N" if number in self.pulls:
                return 200, self.pulls[number]
            case "GET", "/issues/N/comments":
                size, page = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
                listed = [it for it in self.comments if it["on"] == number]
                return 200, listed[size * (page - 1) : size * page]
            case "POST", "/issues/N/comments":
                return 201, self.comment(number, LOGIN, body["body"])
            case "PATCH", "/issues/comments/N":  # write access allows this on anyone's comment
                [comment] = (it for it in self.comments if it["id"] == number)
                comment["body"] = body["body"]
                return 200, comment
            case "GET", "/pulls":
                return 200, self._from(query["head"], query.get("state", "open"))
            case "POST", "/pulls":
                return self._open(**body)
        return 404, {"message": "Not Found"}

    def _from(self, label, state):
        pulls = self.pulls.values()
        return [
            it for it in pulls if it["head"]["label"] == label and state in ("all", it["state"])
        ]

    def _open(self, title, body, head, base, draft):
        if self._from(head, "open"):
            return _invalid(f"A pull request already exists for {head}.")
        owner, branch = head.split(":")
        if not git("branch", "--list", branch, cwd=(bare := self.folder / owner / "app.git")):
            return _invalid("head is invalid")
        sha = git("rev-parse", branch, cwd=bare)
        return 201, self._add_pull(max([0, *self.issues]) + 1, title, body, head, sha, base, draft)


def _invalid(message):
    return 422, {"message": "Validation Failed", "errors": [{"code": "custom", "message": message}]}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        github, address = self.server, urlsplit(self.path)
        body = json.loads(self._body() or "{}")
        github.requests.append(request := (self.command, self.headers["host"], address.path))
        status, data = 401, {"message": "Bad credentials"}
        if len(body.get("body", "")) > 65_536:
            status, data = _invalid("body is too long (maximum is 65536 characters)")
        elif self.headers.get("authorization", "").endswith(f" {TOKEN}"):
            query = dict(parse_qsl(address.query))
            status, data = github.answer(self.command, address.path, query, body)
        if request in github.writes and (instead := github.after_write()):
            status, data = instead, {"message": "Server Error"}
        self.send_response(status)
        self.send_header("Content-Type", "application/json; charset=utf-8")
        self.end_headers()
        self.wfile.write(json.dumps(data).encode())

    def _body(self):
        if self.headers["transfer-encoding"] != "chunked":
            return self.rfile.read(int(self.headers.get("content-length", 0)))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    do_POST = do_PATCH = do_GET

    def log_message(self, *_):
        pass
