import re


def real_commits(notes: dict, log: str) -> str | None:
    real = set(re.findall(r"^commit (\w+)$", log, re.MULTILINE))
    cited = {commit for change in notes["changes"] for commit in change["commits"]}
    if invented := sorted(cited - real):
        return f"These are not among the commits: {', '.join(invented)}. Copy each id exactly."
    return None
