"""A night of seven swarms: by tallyrun, and by a script that pipes the same prompts to the CLI."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

from support.messages_api import tool
from support.swarms import feed, point
from support.web_server import WebServer

from bench.dollars_stage import play, prose, stage
from tallyrun.library.research.swarm_file import load
from tallyrun.library.research.swarms import SHIPPED

AGENTS = 31
SEARCHES = 2  # for each explorer


def explore(request):
    angle = re.search(r"Your angle: (.*)", request.prompt)[1]
    urls = re.findall(r"https://news\S+", request.prompt)[:4]
    found = [{"text": prose(angle + url, 45), "url": url} for url in urls]
    looking = [tool("WebSearch", query=f"{angle} {n}") for n in range(SEARCHES)]
    report = {"findings": found, "suggestion": prose(angle, 15)}
    return play(request, looking, report)


def synthesis(topic):
    points = {
        kind: [point(prose(f"{topic}{kind}{n}", 30), n, n + 4) for n in (1, 2)]
        for kind in ("agreements", "contradictions", "new", "actions")
    }
    return {"headline": "Trials beat plans", "summary": point(prose(topic, 60), 1, 5, 9), **points}


def agents(request):
    if request.mentions("You explore a topic"):
        return explore(request)
    if request.mentions("You are the editor"):
        return play(request, synthesis(re.search(r"Topic: (.*)", request.prompt)[1]))
    if request.mentions("You choose what one busy person"):
        ranked = [{"action": n, "why": prose(f"why{n}", 15)} for n in (3, 1, 9, 6, 2)]
        return play(request, {"ranked": ranked, "prototype": 3})
    if request.mentions("You read the conclusions"):
        return play(request, {"themes": [{"text": prose("theme", 45), "briefs": [1, 4, 7]}]})
    files = {"README.md": prose("readme", 120), "trial.py": "print('one more line')\n" * 120}
    writes = [tool("Write", file_path=name, content=text) for name, text in files.items()]
    return play(request, writes, prose("prototype", 30))


def swarm_files(web):
    """The shipped swarms, each with three feeds on loopback in place of its own."""
    for file in sorted(SHIPPED.iterdir()):
        paths = [f"/{file.stem}/{n}" for n in range(3)]
        for path in paths:
            urls = [f"https://news.example{path}/{n}" for n in range(20)]
            web.pages[path] = feed(*((prose(url, 8), url, prose(url, 300)) for url in urls))
        sources = [{"url": web.url + path, "private": True} for path in paths]
        yield f"swarms/{file.name}", json.dumps(load(file).model_dump() | {"sources": sources})


def by_tallyrun(levers=None):
    """The bill, and each agent's first request."""
    with WebServer() as web, stage(agents) as here:
        here.write(dict(swarm_files(web)))
        here.env["TALLYRUN_PRIVATE_HOSTS"] = "127.0.0.1"
        # It is degraded, since it has nobody to deliver to.
        here.tallyrun("night", "-i", "all=true", routed=True, levers=levers, statuses=(0, 3))
        firsts = [it for it in here.api.requests if it.turn == 0 and not it.can_search]
        assert len(firsts) == AGENTS, [it.prompt.partition("<feedback>")[2] for it in firsts]
        return here.bill(), firsts


def by_script(firsts):
    with stage(agents) as here, ThreadPoolExecutor(4) as pool:
        prompts = (f"{it.body['system'][-1]['text']}\n\n{it.prompt}" for it in firsts)
        list(pool.map(here.claude, prompts, (it.model for it in firsts)))
        return here.bill()
