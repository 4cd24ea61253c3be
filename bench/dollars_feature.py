"""One feature, whose first build fails a test: by tallyrun, and by a /feature prompt.

On both sides the builder has a shell, runs the tests itself, and mends what fails.
"""

import re

from support.messages_api import tool

from bench.dollars_stage import carried, edit, play, prose, reads, stage, subagent
from tallyrun.service import project

REQUEST = "email the assignee when a task is assigned"
TEST = "python -m pytest -q -p no:cacheprovider"
REVIEWERS = tuple(f"{it}-reviewer" for it in ("correctness", "types", "tests", "security"))
DIFF = "review.diff"


def functions(name, count):
    """Six lines each."""
    return "".join(
        f'def {name}_{n}(task):\n    """{prose(f"{name}{n}", 14)}"""\n'
        f'    owner = task.get("owner", "nobody")\n    return {{**task, "by": owner}}\n\n\n'
        for n in range(count)
    )


ASSIGN = '    task["assignee"] = user\n'
MODULES = ("service", "mail", "users", "store", "routes", "models", "search", "reports")
FILES = {f"app/{name}.py": functions(name, 25) for name in MODULES} | {
    "app/service.py": f"{functions('service', 25)}def assign(task, user):\n{ASSIGN}",
    "tests/test_service.py": f"{functions('fixture', 20)}def test_old():\n    assert 1\n",
    "CLAUDE.md": prose("rules", 150),
    ".gitignore": f"__pycache__\n{DIFF}\n",
}
WRONG, RIGHT = 'SENT.append("nobody")', "SENT.append(user)"
NEW = {
    "app/notify.py": f"SENT = []\n\n\n{functions('notify', 10)}def notify(user):\n    {WRONG}\n",
    "tests/test_notify.py": "from app.notify import SENT\nfrom app.service import assign\n\n\n"
    + functions("case", 12)
    + 'def test_mails():\n    assign({}, "bo")\n    assert SENT == ["bo"]\n',
}


def places(name):
    return [{"path": f"app/{it}.py", "line": 7, "note": prose(name + it, 25)} for it in MODULES[:4]]


NOTES = {"patterns": places("like"), "to_change": places("change")}
NOTES |= {"test_conventions": prose("conventions", 45)}
PLAN = {
    "title": "Email the assignee",
    "approach": prose("approach", 60),
    "create": [{"path": path, "what": prose(path, 45)} for path in NEW],
    "change": [{"path": "app/service.py", "what": prose("what", 45)}],
    "data_model": [],
    "endpoints": [],
    "test_cases": [prose(f"test{n}", 25) for n in range(6)],
    "assumptions": [prose(f"assumed{n}", 25) for n in range(2)],
}
BUILT = {"changes": [prose(f"built{n}", 15) for n in range(4)], "delete": [], "not_done": []}
FINDING = {"file": "app/notify.py", "line": 4, "severity": "minor"}
FINDING |= {"problem": prose("problem", 30), "fix": prose("fix", 20)}


def bash(command):
    return [tool("Bash", command=command)]


STUDY = reads("app/service.py", "app/mail.py", "tests/test_service.py")
BUILD = [
    edit(
        "app/service.py", ASSIGN, f"{ASSIGN}    from app.notify import notify\n    notify(user)\n"
    ),
    *(tool("Write", file_path=name, content=text) for name, text in NEW.items()),
]
MEND = [edit("app/notify.py", WRONG, RIGHT)]


def agents(request):
    system = request.system
    if "You scout" in system or "file search specialist" in system:
        grep = [tool("Grep", pattern="assign", output_mode="content")]
        find = grep if "Grep" in request.tools else bash("git grep -n assign")
        return play(request, find, [*STUDY, *reads("app/users.py")], NOTES)
    if "You plan the smallest" in system or "planning specialist" in system:
        carried(request, NOTES["test_conventions"])
        return play(request, STUDY, PLAN)
    if "You review" in system:
        fetch = [reads(DIFF)] if DIFF in request.prompt else []
        if request.turn == len(fetch):
            carried(request, RIGHT)
        return play(request, *fetch, reads("app/mail.py"), {"findings": [FINDING]})
    if "You build" not in system:
        return main_agent(request)
    carried(request, PLAN["approach"])
    return play(request, STUDY, BUILD, bash(TEST), MEND, bash(TEST), BUILT)


COMMAND = f"""Build this feature: $ARGUMENTS

1. Have the Explore subagent, on MODEL, find the patterns to follow, the places to change and the
   test conventions, in 300 words.
2. Give its notes to the Plan subagent, for a plan of 500 words with files and test cases.
3. Build the plan yourself, with tests. Run `{TEST}` and mend what fails.
4. Save the diff as {DIFF}, and have {", ".join(REVIEWERS)} review it side by side.
5. Mend serious findings, commit, and sum up.
"""


def main_agent(request):
    """It builds by itself, which is cheaper than a builder to whom it would retype the plan."""
    model = "haiku" if "on haiku" in request.prompt else "sonnet"
    asked = f"Request: {REQUEST}\n"
    changes = " ".join(BUILT["changes"])
    return play(
        request,
        [subagent("Explore", asked + prose("how to explore", 40), model=model)],
        [subagent("Plan", f"{asked}{prose('how to plan', 40)}\n{NOTES}")],
        STUDY,
        BUILD,
        bash(TEST),
        MEND,
        bash(f"{TEST} && git add -A && git diff --cached > {DIFF}"),
        [subagent(name, f"{asked}Review the diff in {DIFF}.") for name in REVIEWERS],
        bash(f"git commit -qm '{PLAN['title']}' -m '{changes}'"),
        prose("summary", 120),
    )


def start_repository(here, files):
    here.write(files)
    here.command("git", "init", "-qb", "main")
    here.command("git", "config", "user.name", "Bench")
    here.command("git", "config", "user.email", "bench@example.org")
    here.command("git", "add", "-A")
    here.command("git", "commit", "-qm", "Start")


def by_tallyrun(routed):
    with stage(agents) as here:
        start_repository(here, FILES)
        inputs = ("-i", f"test={TEST}", "-i", "setup=true")
        run = here.tallyrun("feature", REQUEST, *inputs, routed=routed)
        assert RIGHT in here.command("git", "show", f"tallyrun/{run['run']}:app/notify.py")
        return here.bill()


def reviewer_file(name):
    """An agent for each subject, so that nobody has to type what it is to look for."""
    ask = project.load("review").pipeline.steps[name.removesuffix("-reviewer")].action
    subject = ask.prompt.source.partition("{{ about }}")[2]
    subject = re.sub(r"\s*\{%- if.*?endif %\}", "", subject, flags=re.DOTALL)  # for a pull request
    return ask.agent.path.read_text().replace(ask.agent.name, name) + f"\n{subject}"


def by_prompt(routed):
    files = {f".claude/agents/{name}.md": reviewer_file(name) for name in REVIEWERS}
    files[".claude/commands/feature.md"] = COMMAND.replace("MODEL", "haiku" if routed else "sonnet")
    with stage(agents) as here:
        start_repository(here, FILES | files)
        here.claude(f"/feature {REQUEST}")
        assert RIGHT in here.command("git", "show", "HEAD:app/notify.py")
        return here.bill()
