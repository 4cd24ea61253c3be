"""Which of the files that the user's own path leads to may be passed on."""

import os
from pathlib import Path

from tallyrun.engine.context import Context
from tallyrun.engine.limits.file_access import is_private
from tallyrun.settings import user_file


def may_hold_secrets(here: Context, file: Path) -> bool:
    target = Path(os.path.realpath(file))
    if target.is_relative_to(folder := here.folder.resolve()):
        return is_private(target, folder)
    workspace, state = here.workspace.resolve(), here.settings.home.resolve()
    in_worktree = target.is_relative_to(workspace) and workspace.is_relative_to(state)
    ours = target == user_file().resolve() or (target.is_relative_to(state) and not in_worktree)
    return ours or is_private(target, workspace)
