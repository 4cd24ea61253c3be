"""The pipeline file's format. The descriptions are what an editor shows."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, SkipValidation, WrapValidator

from tallyrun.definition import tool_names


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _tool_list(value: Any) -> Any:
    return tool_names.split(value) if isinstance(value, str) else value


def _member(value: Any) -> Any:
    return {"name": value} if isinstance(value, str) else value


def _or_empty(value: Any) -> Any:
    return {} if value is None else value


# These may be templates, so they are checked where they are converted.
Number = SkipValidation[float | str | None]
Count = SkipValidation[int | str | None]
Paths = SkipValidation[str | list[str] | None]
Run = SkipValidation[str | list[str | float | bool] | None]

Names = Annotated[list[str], BeforeValidator(_listed, json_schema_input_type=str | list[str])]
Tools = Annotated[list[str], BeforeValidator(_tool_list, json_schema_input_type=str | list[str])]


class _Spec(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, defer_build=True)


class LimitsSpec(_Spec):
    """Limits that are enforced. On a `for_each` step they hold for each item."""

    usd: Number = Field(None, description="Dollars, at list prices.")
    files: Paths = Field(None, description="Globs of the files that an agent may read.")
    writes: Paths = Field(None, description="Globs of the files that an agent may change.")
    reads: Count = Field(None, description="How many times an agent may read files.")
    searches: Count = Field(None, description="How many web searches an agent may make.")
    fetches: Count = Field(None, description="How many pages an agent may fetch.")
    turns: Count = Field(None, description="How many model requests one agent call may make.")
    words: Count = Field(None, description="The longest answer that passes.")
    timeout: Number = Field(None, description="The time for one call: 90, 90s, 20m or 1h.")
    items: Count = Field(None, description="The longest list that `for_each` takes.")


class InputSpec(_Spec):
    """A value given when the pipeline is run."""

    description: str = Field("", description="What to give.")
    type: str = Field(
        "",
        description="string, integer, number, boolean, array, object or any. "
        "By default the type of `default`, else string.",
    )
    default: Any = Field(None, description="Used when none is given. null makes it optional.")
    user_only: bool = Field(
        False, description="No MCP client or form may give it, as for a command."
    )
    upload: Literal["file", "folder"] | None = Field(
        None,
        description="The web form takes a file, or several as a folder, and this is their path. "
        "An MCP client may not give it.",
    )


class SandboxSpec(_Spec):
    """What the sandbox allows beside its defaults. Templates do not work here."""

    network: bool = Field(False, description="The network, with your package mirror and proxy.")
    read: Names = Field([], description="Files and folders that may be read.")
    write: Names = Field([], description="Files and folders that may be changed.")
    env: Names = Field([], description="Environment variables to pass on.")


class Runnable(_Spec):
    """The keys that a step and a check share."""

    run: Run = Field(
        None,
        description="A command. A list is templated word by word; "
        "a string goes to the shell untemplated.",
    )
    env: dict[str, Any] = Field(
        {}, description="Environment variables for `run`, or for an agent's Bash."
    )
    secrets: Names = Field(
        [], description="Variables of yours that `run` gets. Their values are hidden everywhere."
    )
    sandbox: SkipValidation[bool | SandboxSpec | str | None] = Field(
        None,
        description="false, true, or what else the sandbox allows. By default it confines Bash "
        "and the checks of an agent that can write, and not a `run` step. For Bash it may be "
        "one `{{ input }}`.",
    )
    call: str = Field(
        "", description="A function: file.py:name, package.module:name or a standard one."
    )
    arguments: dict[str, Any] = Field(
        {}, alias="with", description="The function's arguments, or the nested pipeline's inputs."
    )


class CheckSpec(Runnable):
    """A requirement: `call` returns feedback or None; `run` gets the output on stdin."""

    optional: bool = Field(
        False,
        description="Unmet after the last rework, it degrades the step instead of failing it.",
    )


class ReviewerSpec(_Spec):
    """A reviewer: an agent file, instructions of its own, or both."""

    name: str = Field("", description="Its name in logs; with nothing else, an agent's name.")
    agent: str = Field("", description="The agent that reviews.")
    prompt: str = Field("", description="What to judge.")
    runtime: str = Field("", description="The runtime that it runs on, if not its step's.")


Member = Annotated[
    ReviewerSpec, BeforeValidator(_member, json_schema_input_type=str | ReviewerSpec)
]


class ReviewSpec(_Spec):
    """How an answer is checked, judged and sent back."""

    checks: list[CheckSpec] = Field([], description="Requirements that the answer must meet.")
    panel: list[Member] = Field([], description="Reviewers, who each score it from 0 to 100.")
    chair: Member | None = Field(None, description="Merges the panel's feedback.")
    pass_mark: Number = Field(80, alias="pass", description="The mean score that passes.")
    floor: Number = Field(0, description="The lowest single score that passes.")
    rework: Count = Field(2, description="How many times the answer may be sent back.")
    approve: SkipValidation[bool | str] = Field(
        False, description="A person reviews last. Their comment on rejecting starts another round."
    )
    show: str = Field(
        "", description="For `approve`: a function that turns the answer into the text to show."
    )


class ServerSpec(_Spec):
    """An MCP server, as in .mcp.json. ${NAME} stands for an environment variable."""

    type: Literal["stdio", "http", "streamable-http"] | None = Field(
        None, description="May be left out."
    )
    command: str = Field("", description="The program to start, in the workspace.")
    args: list[str | float | bool] = Field([], description="Its arguments.")
    env: dict[str, str | float | bool] = Field({}, description="Its environment variables.")
    url: str = Field("", description="The address of a server that speaks streamable HTTP.")
    headers: dict[str, str | float | bool] = Field({}, description="Sent with each request.")


def _unless_text(value: Any, validate: Callable[[Any], Any]) -> Any:
    return value if isinstance(value, str) else validate(value)


Servers = Annotated[
    dict[str, ServerSpec],
    WrapValidator(_unless_text, json_schema_input_type=str | dict[str, ServerSpec]),
]


class RepeatSpec(_Spec):
    """Runs the step again and again. It sees `iteration`, from 1, and the `previous` value."""

    model_config = ConfigDict(json_schema_extra={"required": ["max"]})

    until: SkipValidation[bool | str | None] = Field(
        None, description="Stop once this holds for an iteration's `value`."
    )
    most: Count = Field(
        None, alias="max", description="The most iterations. If `until` never holds, it degrades."
    )


class StepSpec(Runnable):
    """One step. It has exactly one of prompt, run, call, pipeline, value and approve."""

    prompt: str = Field("", description="What to ask an agent.")
    agent: str = Field("", description="The name of the agent file to use.")
    continues: str = Field(
        "", description="An earlier agent step, in whose conversation this one goes on."
    )
    with_comment: str = Field(
        "", description="What the agent is also told when `tallyrun revise` gives it a comment."
    )
    model: str = Field("", description="haiku, sonnet, opus, auto or a model's id.")
    runtime: str = Field(
        "", description="One of the user's runtimes for its agents, if not the run's."
    )
    tools: Tools | None = Field(None, description="The agent's tools, in place of its file's.")
    skills: Names = Field([], description="Claude Code skills, beside those of its agent file.")
    slash_command: str = Field(
        "", description="A Claude Code command to use as the prompt. `prompt` is its arguments."
    )
    mcp: Servers = Field(
        {},
        description="MCP servers by name, or the path of a .mcp.json. "
        "`tools` names their tools: mcp__NAME__*.",
    )
    context: Paths = Field(None, description="Files added to the system prompt.")
    attach: Paths = Field(None, description="Images and PDFs for the agent to look at.")
    review: ReviewSpec | None = Field(None, description="Checks and reviewers for the answer.")
    stdin: Any = Field(None, description="Text for the standard input of `run`.")
    exit_codes: SkipValidation[int | list[int]] = Field(
        [0], description="The exit codes with which `run` succeeds. See steps.NAME.exit_code."
    )
    retries: SkipValidation[int] = Field(
        0, description="How often a `run` that fails is tried again."
    )
    pipeline: str = Field("", description="Another pipeline: a name, or a path from this file.")
    value: Any = Field(None, description="A template, and nothing else.")
    approve: str = Field("", description="Text shown to a person, who approves or rejects.")

    after: Names = Field([], description="Steps to wait for, beside those that are mentioned.")
    when: SkipValidation[bool | str] = Field(
        True, description="If false, the step or item is skipped."
    )
    optional: bool = Field(False, description="If the step fails, its dependants still run.")
    always: bool = Field(False, description="It runs even if a step that it waits for has failed.")
    for_each: SkipValidation[str | list[Any] | None] = Field(
        None, description="A list. The step runs once for each `item`."
    )
    repeat: RepeatSpec | None = Field(None, description="Run the step until a condition holds.")
    quorum: Count = Field("all", description="How many items must succeed: 3, or 60%.")
    concurrency: Count = Field(None, description="How many items run at once.")
    per_call: Count = Field(
        None, description="How many items an agent is asked for in one request."
    )
    workspace: Literal["worktree", "empty"] | None = Field(
        None,
        description="worktree: each item works in a git worktree of its own. "
        "empty: the step works in a new folder inside the run's folder.",
    )
    folder: str | None = Field(
        None, description="A folder inside the run's folder to work in. If empty, the usual one."
    )
    script_default: Any = Field(
        None, description="The step's value under a script that has no answer for it."
    )
    output: dict[str, SkipValidation[str | dict[str, Any]]] | None = Field(
        None, description="The value's fields, each a type name or a JSON Schema."
    )
    limits: LimitsSpec | None = Field(None, description="This step's limits.")
    save: str | None = Field(None, description="A file in the run's folder for the value.")
    idempotent: bool = Field(False, description="The step is safe to run again after a crash.")
    input_files: Paths = Field(
        None,
        description="Files, folders or globs that it reads. After a change, a resume redoes it.",
    )
    by_hand: str = Field(
        "", description="For `tallyrun export`: what a model should do in place of `call` or `run`."
    )


Input = Annotated[InputSpec, BeforeValidator(_or_empty, json_schema_input_type=InputSpec | None)]


class ScheduleSpec(_Spec):
    """When the pipeline runs, once `tallyrun schedule install` has been given its name."""

    cron: str = Field(
        "", description='Minute, hour, day of month, month, day of week: "0 1 * * *".'
    )
    watch: str = Field(
        "", description="A glob. Each new or changed file is the first input of a run."
    )
    zone: str = Field("", description="A time zone, such as Asia/Seoul; by default the user's.")
    inputs: dict[str, Any] = Field({}, description="Values for the pipeline's inputs.")


class PipelineSpec(_Spec):
    """A tallyrun pipeline."""

    model_config = ConfigDict(json_schema_extra={"required": ["steps"]})

    description: str = Field("", description="What the pipeline does, in one line.")
    inputs: dict[str, Input] = Field({}, description="The first takes the positional argument.")
    steps: dict[str, StepSpec] = Field({}, description="A step waits for those that it mentions.")
    result: str = Field("", description="The step that gives the result; by default the last.")
    revise: str = Field(
        "", description="The step at which `tallyrun revise` starts, most often an agent's."
    )
    limits: LimitsSpec | None = Field(
        None, description="`usd` is for the whole pipeline; the others are defaults for its steps."
    )
    concurrency: Count = Field(None, description="How many agents run at once.")
    timeout: Number = Field(None, description="The time for the whole run, after which it pauses.")
    workspace: Literal["worktree"] | None = Field(
        None, description="The run works in a git worktree of its own."
    )
    best_effort: list[Literal["reads", "searches", "fetches", "turns"]] = Field(
        [], description="Limits of this file that are only advice on a runtime that lacks them."
    )
    branch: str = Field("", description="The worktree's branch, if not tallyrun/RUN.")
    project_settings: bool = Field(
        True, description="false ignores the project's tallyrun.yaml, which may be a stranger's."
    )
    schedule: ScheduleSpec | None = Field(
        None, description="The default for `tallyrun schedule install`. Alone it starts nothing."
    )
