"""`continues`: an agent step that goes on in an earlier step's conversation."""

from dataclasses import replace

from tallyrun.definition.model import Pipeline, Step
from tallyrun.engine.agent import feedback
from tallyrun.engine.agent.loop import AgentJob
from tallyrun.engine.calls.call import FollowUp
from tallyrun.store.records import StepRecord


class Conversations:
    """Those that steps continue, in one use of a pipeline. `index` is that of an item."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._steps = pipeline.steps
        self._wanted = {step.continues for step in pipeline.steps.values()}
        self._ended: dict[tuple[str, int | None], tuple[str, StepRecord]] = {}

    def add(self, step: Step, index: int | None, job: AgentJob, record: StepRecord) -> None:
        if step.name in self._wanted and record.succeeded:
            self._ended[step.name, index] = (
                feedback.with_comments(job.task.prompt, job.comments),
                record,
            )

    def continued(self, step: Step, index: int | None, job: AgentJob) -> AgentJob:
        """The job as it is, if the earlier step was skipped or failed."""
        if not step.continues:
            return job
        key = step.continues, index if self._steps[step.continues].for_each else None
        if key not in self._ended:
            return job
        prompt, record = self._ended[key]
        task = replace(
            job.task, prompt=feedback.after_exchange(prompt, record.value, job.task.prompt)
        )
        conversation = record.details.get("conversation")
        follows = FollowUp(conversation, job.task.prompt) if conversation else None
        return replace(job, task=task, follows=follows)
