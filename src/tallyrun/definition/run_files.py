"""The names that tallyrun itself uses in a run's folder."""

import re

LOG = "subagent_log.csv"
ARTIFACTS = "artifacts"  # agents may write here, if the pipeline mentions it
IGNORED = "ignored_files"  # git-ignored files that steps wrote in a worktree
LOCAL = "local_files"  # working copies, which a cluster does not share between machines
REPLACED = "replaced_files"  # files that a result or a `save` would have overwritten
COMMAND_OUTPUT = "command_output"  # of failed commands, if their errors hold only a part

# Made from the store each time that a run stops.
GENERATED = frozenset(
    {
        *(LOG, "pipeline_log.md", "report.html", "transcripts", "drafts"),
        *("result.md", "result.json", "earlier_result.md", "earlier_result.json"),
    }
)
RESERVED = GENERATED | {IGNORED, REPLACED, COMMAND_OUTPUT}

# Text under one of these names would be a broken file. Any other unknown extension holds text.
UNWRITABLE = re.compile(
    r"""\.( xls[mb]? | docm? | pptm? | hwpx? | od[tspg] | pages | numbers | pdf | epub
          | png | jpe?g | gif | webp | avif | heic | bmp | tiff? | ico | psd
          | mp[34] | m4a | wav | flac | ogg | webm | mov | avi | mkv
          | zip | tar | t?gz | bz2 | xz | zst | 7z | rar
          | parquet | feather | sqlite3? | db | pkl | pickle | np[yz] )""",
    re.VERBOSE,
)
