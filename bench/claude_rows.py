"""Time and CPU to classify 1,000 rows on `claude` with `per_call`, against one `claude -p` a row.

The mock answers at once, so this is all overhead. The script gets fewer rows, and is scaled.
"""

import csv
import json
from pathlib import Path

from support.messages_api import MessagesApi
from support.pipelines import write

from bench.rows import INSTRUCTIONS, PER_CALL, Ticket, Work, label_ticket, tickets
from bench.speed import BASELINES
from bench.timing import Cost, once, scratch
from tallyrun.settings import Settings

ROWS = 1000
SAMPLE = 200


def by_script(api, rows):
    files = write("instructions.txt", INSTRUCTIONS), write("rows.txt", "\n".join(rows[:SAMPLE]))
    cost = once(["sh", BASELINES / "each_row.sh", *files, str(Settings().concurrency)])
    printed = Path("labels.txt").read_text().splitlines()
    assert sorted(printed) == sorted(json.dumps(label_ticket(it)) for it in rows[:SAMPLE])
    assert len(api.requests) == SAMPLE
    return Cost(*(it * len(rows) / SAMPLE for it in cost))


def by_tallyrun(api, rows, per_call):
    with Path("tickets.csv").open("w", newline="") as file:
        csv.writer(file).writerows([text] for text in ["text", *rows])
    fields = Ticket.model_json_schema()["properties"]
    labels = {"for_each": "rows", "per_call": per_call, "model": "sonnet"}
    labels["prompt"] = INSTRUCTIONS + "\nThe ticket:\n{{ item.text }}"
    labels["output"] = {name: {"enum": it["enum"]} for name, it in fields.items()}
    steps = {"rows": {"call": "load", "with": {"path": "tickets.csv"}}, "labels": labels}
    steps["file"] = {"value": "{{ labels }}", "save": "labels.json"}
    cost = once(["tallyrun", "run", write("rows.yaml", {"steps": steps}), "--usd", "25"])
    [saved] = Path().rglob("labels.json")
    assert json.loads(saved.read_text()) == list(map(label_ticket, rows))
    assert len(api.requests) == len(rows) / per_call
    return cost


def measure(side, *arguments):
    work = Work("ticket", INSTRUCTIONS, Ticket, list(tickets(ROWS)), label_ticket)
    with MessagesApi(work.model) as api, scratch(ANTHROPIC_BASE_URL=api.url):
        once(["tallyrun", "runs"])  # makes the store, which only a user's first run pays for
        return side(api, work.rows, *arguments)


def main():
    print("| | Elapsed | CPU | Faster by | Less CPU by |\n|---|--:|--:|--:|--:|")
    script = measure(by_script)
    print(f"| one `claude -p` a row | {script.elapsed:.0f} s | {script.cpu:.0f} s | | |")
    for per_call in (PER_CALL, 100):
        ours = measure(by_tallyrun, per_call)
        print(
            f"| `per_call: {per_call}` | {ours.elapsed:.1f} s | {ours.cpu:.1f} s | "
            f"{script.elapsed / ours.elapsed:.1f}x | {script.cpu / ours.cpu:.1f}x |"
        )
