"""Starting a run from a form that is made from the pipeline's inputs."""

import json
import math
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from tallyrun.definition.discovery import list_pipelines
from tallyrun.definition.errors import DefinitionError
from tallyrun.definition.inputs import convert
from tallyrun.definition.loader import Loaded
from tallyrun.definition.model import Input, Pipeline
from tallyrun.errors import UsageError
from tallyrun.runtimes import is_scripted
from tallyrun.service import detached, forecasting, options, permission, project
from tallyrun.store import spending
from tallyrun.store.database import Store
from tallyrun.util.text import one_line
from tallyrun.web import commands, forms
from tallyrun.web.forms import Form
from tallyrun.web.site import Site

FIELD = "input."  # before an input's name, which could otherwise be that of the cap's field
_MOST_UNFOLDED = 3  # optional inputs; more would hide those that matter


class NewRun:
    def __init__(self, store: Store, site: Site) -> None:
        self._store, self._site = store, site

    def choose(self, request: Request) -> Response:
        found = sorted(list_pipelines(project.search_path()), key=lambda it: it.builtin)
        return self._site.render(request, "pipelines.html", pipelines=found)

    def form(self, request: Request) -> Response:
        loaded = _load(request)
        inputs, withheld = loaded.pipeline.inputs.values(), commands.withheld(loaded.pipeline)
        offered = [it for it in inputs if it.name not in withheld]
        minor = [it.name for it in offered if not (it.required or it.upload)]
        return self._site.render(
            request,
            "new_run.html",
            pipeline=loaded.pipeline,
            fields=[(it, _as_typed(it)) for it in offered],
            folded=minor if _MOST_UNFOLDED < len(minor) < len(offered) else [],
            withheld=[it for it in inputs if it.name in withheld],
            most_files=forms.MAX_FILES,
            most_megabytes=forms.MAX_MEGABYTES,
            **_forecast(self._store, loaded, {}),
        )

    async def forecast(self, request: Request) -> Response:
        """The forecast for what has been typed so far."""
        form = await forms.read(request)

        def render() -> Response:
            found = _forecast(self._store, _load(request), form)
            return self._site.render(request, "forecast.html", **found)

        return await run_in_threadpool(render)

    async def start(self, request: Request) -> Response:
        async with forms.with_files(request) as form:
            return self._site.to_run(await run_in_threadpool(_start, request, form))


def _load(request: Request) -> Loaded:
    """By name only: a path could lead to any file, such as one that was uploaded."""
    if (name := request.path_params["pipeline"]) not in permission.offered(()):
        raise HTTPException(404, f"There is no pipeline '{one_line(name)}'.")
    return project.load(name)


def _start(request: Request, sent: FormData) -> str:
    pipeline, form = _load(request).pipeline, forms.texts(sent)
    inputs, uploads, withheld = _typed(pipeline, form), {}, commands.withheld(pipeline)
    with TemporaryDirectory() as waiting:  # until the run has its own copy
        for it in pipeline.inputs.values():
            files = forms.files(sent, FIELD + it.name)
            if it.upload and files and it.name not in withheld:
                if it.upload == "file" and len(files) > 1:
                    raise UsageError(f"'{it.name}' takes one file.")
                folder = Path(waiting, it.name).resolve()
                saved = forms.save(files, folder)
                uploads[it.name] = str(saved[0] if it.upload == "file" else folder)
            elif it.required and it.name not in inputs:
                remedy = "Start it at a terminal." if it.name in withheld else "Fill it in."
                raise UsageError(f"The pipeline needs '{it.name}'. {remedy}")
        return detached.start(
            str(pipeline.path),
            inputs,
            Path.cwd(),
            usd=forms.cap(form),
            uploads=uploads,
            untrusted=[*inputs, *uploads],  # so that no typed path leads out of the workspace
        )


def _typed(pipeline: Pipeline, form: Form) -> dict[str, Any]:
    """The inputs that were changed from their defaults."""
    inputs, withheld = {}, commands.withheld(pipeline)
    for name, it in pipeline.inputs.items():
        if (text := form.get(FIELD + name)) is None:
            continue
        if name in withheld or (it.upload and text):
            raise UsageError(f"The input '{name}' cannot be typed into a form.")
        emptied = it.type == "string" and it.default and not it.upload
        if text != _as_typed(it) and (text.strip() or emptied):
            try:
                inputs[name] = convert(it, _list_of(text) if it.type == "array" else text)
            except DefinitionError as error:
                raise UsageError(str(error)) from None
    return inputs


def _list_of(text: str) -> str | list[str]:
    """A list is typed as JSON, or an item a line."""
    lines = [it.strip() for it in text.splitlines() if it.strip()]
    return text if lines[0].startswith("[") else lines


def _as_typed(it: Input) -> str:
    if it.default is None:
        return ""
    return it.default if it.type == "string" else json.dumps(it.default, ensure_ascii=False)


def _forecast(store: Store, loaded: Loaded, form: Form) -> dict[str, Any]:
    chosen = options.settings_for(Path.cwd(), {}, loaded.pipeline.project_settings)
    found = forecasting.forecast(loaded, _typed(loaded.pipeline, form), chosen.runtime)
    cap = options.cap({"usd": forms.cap(form)}, found.cap_usd)
    [spent] = spending.by_day(store, [store.now().date()]).values()
    return {
        "forecast": found,
        "left_today": max(0, chosen.day_usd - spent),
        "most_usd": min(cap, found.ceilings.usd),
        "scripted": is_scripted(chosen.runtime),
        "unknown": math.inf,
    }
