"""The knowledge base: searching it, and what a reader can do with a finding."""

from contextlib import suppress
from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response

from tallyrun import settings
from tallyrun.errors import UsageError
from tallyrun.report.paging import Page, page_of, to_skip
from tallyrun.service import knowledge
from tallyrun.store import knowledge as stored
from tallyrun.store.database import Store
from tallyrun.util.embeddings import load_encoder
from tallyrun.web.site import Site, number_in, text_in

FINDINGS_A_PAGE = 20


def load_model(store: Store) -> None:
    """That of search by meaning, if it is on disk and there are findings to search."""
    if not stored.is_empty(store):
        load_encoder(settings.load(Path.cwd()).embeddings, download=False, say=str)


def show(store: Store, site: Site, request: Request) -> Response:
    text, topic, number = (
        text_in(request, "q"),
        text_in(request, "topic"),
        number_in(request, "page"),
    )
    topics = stored.topics(store)
    if text:
        found = knowledge.search(store, text, stored.MOST_RESULTS, topic or None)
        page = page_of(found, number, FINDINGS_A_PAGE)
    else:
        total = topics.get(topic, 0) if topic else sum(topics.values())
        skip = to_skip(number, FINDINGS_A_PAGE, total)
        found = stored.search(store, "", FINDINGS_A_PAGE, topic or None, skip=skip)
        page = Page(found, skip, total, FINDINGS_A_PAGE)
    swarms: dict[str, str] = {}
    with suppress(UsageError):  # the findings can be read without them
        swarms = knowledge.swarm_topics(Path.cwd())
    return site.render(
        request,
        "knowledge.html",
        page=page,
        text=text,
        topic=topic,
        topics=topics,
        is_cut=bool(text) and page.total == stored.MOST_RESULTS,
        swarms=swarms,
        requests=knowledge.requests(store, Path.cwd()),
        forgot=number_in(request, "forgot", 0),
    )
