"""A small project for each feature. A case takes a size, and gives a pipeline and its script."""

import shutil
import sys
from pathlib import Path

from PIL import Image
from support import documents
from support.pipelines import write
from support.repos import repository

from tallyrun.definition import yaml_file

ANSWER = "Some more. " * 100
SAYS_OK = {"*": ANSWER}


def one_step(count):
    return {"steps": {f"s{n}": {"prompt": "Go"} for n in range(count)}}, SAYS_OK


def repeat(count):
    again = {"until": f"iteration == {count}", "max": count}
    return {"steps": {"draft": {"prompt": "After {{ previous }}", "repeat": again}}}, SAYS_OK


def continues(count):
    steps = {f"s{n}": {"continues": f"s{n - 1}", "prompt": "Go on"} for n in range(1, count)}
    return {"steps": {"s0": {"prompt": "Go"}, **steps}}, SAYS_OK


def per_call(count):
    step = {"for_each": f"range({count})", "prompt": "Label {{ item }}", "per_call": 25}
    return {"steps": {"label": step | {"limits": {"items": count}}}}, {"*": "bug"}


def stored_turns(count):
    for n in range(count):
        write(f"notes/{n}.md", f"Note {n}. {ANSWER * 4}")
    uses = [{"Read": {"file_path": f"notes/{n}.md"}} for n in range(count)]
    step = {"prompt": "Read", "tools": ["Read"], "limits": {"reads": count, "turns": count + 5}}
    return {"steps": {"read": step}}, {"read": {"$answer": ANSWER, "$tools": uses}}


def worktree_edits(count):
    repository({"README.md": "A project.", ".gitignore": "state/"})
    uses = [{"Write": {"file_path": f"src/{n}.py", "content": ANSWER}} for n in range(count)]
    step = {"prompt": "Write", "tools": ["Write"], "limits": {"turns": count + 5}}
    script = {"build": {"$answer": ANSWER, "$tools": uses}}
    return {"workspace": "worktree", "steps": {"build": step}}, script


def exit_codes(count):
    step = {"for_each": f"range({count})", "run": ["false"], "exit_codes": [1], "retries": 2}
    return {"steps": {"each": step}}, {}


def input_files(count):
    for n in range(count):
        write(f"data/{n // 100}/{n}.txt", ANSWER)
    step = {"run": [sys.executable, "-V"], "idempotent": True, "input_files": ["data/**"]}
    return {"steps": {"count": step}}, {}


def skills(count):
    for n in range(count):
        about = f"---\nname: skill{n}\ndescription: Helps\n---\n"
        write(f".claude/skills/skill{n}/SKILL.md", about + ANSWER * 5)
    step = {"prompt": "Go", "skills": [f"skill{n}" for n in range(count)]}
    return {"steps": {"work": step}}, SAYS_OK


def attach(count):
    Path("photos").mkdir()
    for n in range(count):
        Image.effect_noise((2000, 1500), n + 1).convert("RGB").save(f"photos/{n}.jpg")
    return {"steps": {"look": {"prompt": "Look", "attach": ["photos/*.jpg"]}}}, SAYS_OK


def load_word_files(count):
    Path("papers").mkdir()
    for n in range(count):
        Path(f"papers/{n}.docx").write_bytes(documents.word(*[f"{n}. {ANSWER}"] * 20))
    return {"steps": {"papers": {"call": "load", "with": {"path": "papers"}}}}, {}


def _saving(name, answer):
    return {"steps": {"write": {"prompt": "Write", "save": name}}}, {"write": answer}


def save_word(count):
    table = "| Time | What |\n|---|---|\n" + "| 10:00 | Talk |\n" * 5
    return _saving("plan.docx", f"## A part\n\n{ANSWER}\n\n- one\n- two\n\n{table}\n" * count)


def save_slides(count):
    return _saving("talk.pptx", "## A slide\n\n- one\n- two\n- three\n\n" * count)


def save_workbook(count):
    rows = f"[{{'name': 'A customer', 'total': 12.5, 'day': '2027-01-04'}}] * {count}"
    return {"steps": {"rows": {"value": f"{{{{ {rows} }}}}", "save": "rows.xlsx"}}}, {}


def review(count):
    """Of so many changed files."""
    text = "".join(f"line_{n} = {n}\n" for n in range(200))
    ours = {".gitignore": "state/\npipelines/\nanswers.yaml"}
    repository(ours | {f"src/{n}.py": text for n in range(count)})
    for n in range(count):
        write(f"src/{n}.py", text.replace("= 10\n", "= 11\n"))
    return {"steps": {"review": {"pipeline": "review"}}}, {"review/*": {"findings": []}}


def lecture(count):
    """The recorded example with all its material, and so many more pages of notes."""
    example = Path(__file__).parents[1] / "examples/lecture/en"
    shutil.copytree(example / "materials", "materials")
    Path("materials/more.pdf").write_bytes(documents.pdf(*["Some more.\n" * 50] * count))
    request = (example / "request.txt").read_text().strip()
    given = {"request": request, "materials": "materials", "make": "all"}
    answers = {f"it/{key}": it for key, it in yaml_file.read_yaml(example / "answers.yaml").items()}
    return {"steps": {"it": {"pipeline": "lecture", "with": given}}}, answers


def revisable(count):
    """Its last step is revised, so all the others are copied."""
    steps = {"notes": {"for_each": f"range({count})", "prompt": "On {{ item }}"}}
    steps["draft"] = {"prompt": "Sum up {{ notes | length }} notes"}
    return {"revise": "draft", "steps": steps}, {"notes[*]": ANSWER, "draft": ["One.", "Two."]}


USUAL_SIZES = {
    one_step: 1,
    repeat: 20,
    continues: 10,
    per_call: 100,
    stored_turns: 50,
    worktree_edits: 20,
    exit_codes: 10,
    input_files: 1000,
    skills: 5,
    attach: 2,
    load_word_files: 5,
    save_word: 20,
    save_slides: 20,
    save_workbook: 1000,
    review: 20,
    lecture: 30,
    revisable: 50,
}
