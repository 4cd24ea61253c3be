"""Calls one of the pipeline's functions: python3 call.py FOLDER/STEP.call.json

That file gives `call`, and perhaps `with`, `check` and `save`. The function's value is printed,
and kept in FOLDER/STEP.json for later calls.
"""

import asyncio
import inspect
import json
import runpy
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from tallyrun.errors import TallyrunError  # the copy beside this file

FUNCTIONS = Path(__file__).with_name("functions")


def read(file: Path) -> Any:
    try:
        return json.loads(file.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise TallyrunError(
            f"Cannot read {file}: {error}. Write it as JSON, and try again."
        ) from None


def look_up(argument: Any, folder: Path) -> Any:
    if not (isinstance(argument, dict) and list(argument) == ["$value"]):
        return argument
    step, *fields = argument["$value"]
    value = read(folder / f"{step}.json")
    for field in fields:
        value = None if value is None else value[field]
    return value


def call(order: dict[str, Any], folder: Path) -> Any:
    file, _, name = order["call"].rpartition(":")
    first = [read(folder / f"{order['check']}.json")] if "check" in order else []
    arguments = {key: look_up(each, folder) for key, each in order.get("with", {}).items()}
    with redirect_stdout(sys.stderr):
        value = runpy.run_path(str(FUNCTIONS / Path(file).name))[name](*first, **arguments)
        return asyncio.run(value) if inspect.iscoroutine(value) else value


def keep(folder: Path, name: str, text: str) -> None:
    file = (folder / name).resolve()
    if Path("runs").resolve() not in file.parents or folder.resolve() not in file.parents:
        raise TallyrunError(f"{file} is outside the run's folder, which must be in runs/.")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, encoding="utf-8")


def main(file: Path) -> None:
    order = read(file)
    value = call(order, file.parent)
    as_json = json.dumps(value, ensure_ascii=False)
    text = value if isinstance(value, str) else as_json
    keep(file.parent, file.name.replace(".call.json", ".json"), as_json)
    if "save" in order:
        keep(file.parent, order["save"], text)
    sys.stdout.buffer.write(f"{text}\n".encode())


if __name__ == "__main__":
    if len(sys.argv) != 2 or not sys.argv[1].endswith(".call.json"):
        sys.exit(__doc__)
    try:
        main(Path(sys.argv[1]))
    except TallyrunError as error:
        sys.exit(str(error))
