"""`save`: a step's value as a file in the run's folder."""

from typing import Any

from tallyrun.definition.templates import as_text
from tallyrun.engine.session import Session
from tallyrun.errors import StepFailed

OURS = {"subagent_log.csv", "pipeline_log.md", "report.html", "transcripts", "drafts"}


def save(session: Session, name: str, value: Any) -> None:
    folder = session.folder
    try:
        file = (folder / name).resolve()
        if file == folder or not file.is_relative_to(folder):
            raise StepFailed(f"Cannot save to '{name}': `save` stays inside the run's folder.")
        if file.relative_to(folder).parts[0] in OURS:
            raise StepFailed(f"Cannot save to '{name}': the run's own logs use that name.")
        if file in session.saved:
            raise StepFailed(f"Cannot save to '{name}' twice. Put `index` or the item in the name.")
        session.saved.add(file)
        file.parent.mkdir(parents=True, exist_ok=True)
        text = as_text(value)
        file.write_text(text + "\n" * (not text.endswith("\n")), "utf-8", "replace", newline="")
    except (OSError, ValueError) as error:
        raise StepFailed(f"Cannot save to '{name}': {error}.") from None
