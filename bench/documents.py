"""Do time and memory grow in step with a document's size?

    make bench ONLY=documents

Each figure is of a whole `tallyrun run` with one `load` or `save` step, the reader's process
included. Memory is the peak of the largest process.
"""

import os
import subprocess
from pathlib import Path

from support.documents import pdf, word, workbook
from support.pipelines import write

from bench.timing import scratch

LINE = "The committee reviewed item {} and agreed to revisit its budget in the spring."


def pages(count):
    return pdf(*("\n".join(LINE.format(f"{n}.{m}") for m in range(50)) for n in range(count)))


def rows(count):
    body = ([f"A{n}", "부산", n * 1.5, n % 97, LINE.format(n)[:40]] for n in range(count))
    return workbook(Orders=[["id", "town", "price", "count", "note"], *body])


def paragraphs(count):
    return word(*map(LINE.format, range(count)))


def sections(count):
    section = (
        "## Part {0}\n\n- "
        + LINE.format("x")
        + "\n- [Source](https://a.test/{0})\n\n|a|b|\n|-|-|\n|1|2|\n\n"
    )
    return "".join(section.format(n) for n in range(count)).encode()


CASES = [
    ("load a PDF, pages", "in.pdf", pages, None, (1, 300, 600, 1200)),
    ("load a workbook, rows of 5 cells", "in.xlsx", rows, None, (1, 25_000, 50_000, 100_000)),
    ("load a Word file, paragraphs", "in.docx", paragraphs, None, (1, 2500, 5000, 10_000)),
    ("load and save a workbook, rows", "in.xlsx", rows, "out.xlsx", (1, 25_000, 50_000, 100_000)),
    ("save as Word, sections", "in.md", sections, "out.docx", (1, 200, 400, 800)),
    ("save as slides", "in.md", sections, "out.pptx", (1, 200, 400, 800)),
]


def measure(name, save):
    step = {"call": "load", "with": {"path": name}} | ({"save": save} if save else {})
    flow = write("flow.yaml", {"steps": {"it": step, "end": {"value": "{{ it | length }}"}}})
    words = ["tallyrun", "run", flow, "--script", write("answers.yaml", {})]
    process = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, used = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0, name
    return f"{used.ru_utime + used.ru_stime:.1f} s, {used.ru_maxrss / 1024:.0f} MB"


def main():
    for title, name, make, save, sizes in CASES:
        figures = []
        for size in sizes:
            with scratch():
                if not (child := os.fork()):  # a child's peak memory starts from its parent's
                    Path(name).write_bytes(make(size))
                    os._exit(0)
                os.waitpid(child, 0)
                figures.append(f"{size:,}: {measure(name, save)}")
        print(f"| {title} | {' | '.join(figures)} |", flush=True)
