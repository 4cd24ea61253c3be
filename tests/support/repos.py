"""Real git repositories."""

import subprocess

from support.pipelines import write


def git(*words, cwd=None):
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.org")
    done = subprocess.run(["git", *identity, *words], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.rstrip("\n")


def repository(files, folder="."):
    """A repository on the branch `main`, with one commit of these files."""
    for name, text in files.items():
        write(f"{folder}/{name}", text)
    git("init", "-q", "-b", "main", cwd=folder)
    git("add", "-A", cwd=folder)
    git("commit", "-qm", "First", cwd=folder)


def files_on(revision):
    names = git("ls-tree", "-r", "--name-only", "--full-tree", revision).splitlines()
    return {name: git("show", f"{revision}:{name}") for name in names}


def writing(answer="Done.", **more):
    """A scripted answer that writes files first: writing(files={"a.txt": "text"})."""
    tools = [
        {"Write": {"file_path": name, "content": text}} for name, text in more.pop("files").items()
    ]
    return {"$answer": answer, "$tools": tools, **{f"${key}": value for key, value in more.items()}}
