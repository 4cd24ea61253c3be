"""Whether a run may make a branch of a name that the user chose."""

from tallyrun.engine.workspace.git import Git
from tallyrun.util.text import one_line


async def objection(git: Git, name: str) -> str | None:
    """Why it may not. A run never moves a branch that it did not make."""
    ref = f"refs/heads/{name}"
    odd = name.startswith("-") or name in ("HEAD", "@") or not name.isprintable()
    if odd or await git.maybe("check-ref-format", ref) is None:
        return f"Git does not allow '{one_line(name)}' as the name of a branch."
    for other in (await git("for-each-ref", "--format=%(refname)", "refs/heads")).splitlines():
        # Refs are files, so `a` and `a/b` clash, and on some systems `a` and `A`.
        shorter, longer = sorted((f"{ref}/".lower(), f"{other}/".lower()), key=len)
        if longer.startswith(shorter):
            return f"There is a branch '{other.removeprefix('refs/heads/')}' already."
    return None
