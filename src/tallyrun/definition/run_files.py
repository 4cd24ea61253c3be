"""The names that tallyrun itself uses in a run's folder."""

LOG = "subagent_log.csv"
ARTIFACTS = "artifacts"  # agents may write here, if the pipeline mentions it
IGNORED = "ignored_files"  # git-ignored files that steps wrote in a worktree
REPLACED = "replaced_files"  # files that a result or a `save` would have overwritten

# Made from the store each time that a run stops.
GENERATED = frozenset(
    {
        *(LOG, "pipeline_log.md", "report.html", "transcripts", "drafts"),
        *("result.md", "result.json", "earlier_result.md", "earlier_result.json"),
    }
)
RESERVED = GENERATED | {IGNORED, REPLACED}
