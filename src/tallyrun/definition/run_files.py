"""The names that tallyrun itself uses in a run's folder."""

LOG = "subagent_log.csv"
IGNORED = "ignored_files"  # what steps wrote in a worktree and no commit holds
REPLACED = "replaced_files"  # files that were in the way of a result or a `save`

# Made from the store each time that a run stops.
GENERATED = frozenset(
    {
        *(LOG, "pipeline_log.md", "report.html", "transcripts", "drafts"),
        *("result.md", "result.json", "earlier_result.md", "earlier_result.json"),
    }
)
RESERVED = GENERATED | {IGNORED, REPLACED}
