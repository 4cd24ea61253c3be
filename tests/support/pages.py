"""Reading a page as a person would, and a run in which every text tries to be markup."""

from bs4 import BeautifulSoup

from support.pipelines import run


def parse(html):
    return BeautifulSoup(html, "lxml")


def text(element):
    return " ".join(element.get_text(" ").split())


def texts(page, selector):
    return [text(it) for it in page.select(selector)]


def markup(url="http://127.0.0.1:9/"):
    return (
        f"\"'></pre></title><script>window.ran = 1</script><img src={url}a onerror=window.ran=1>"
        f"\n\n![chart]({url}b) [click](javascript:window.ran=1) <link rel=stylesheet href={url}c>."
    )


def run_of_markup(bad):
    flow = """
    inputs: {topic: {}}
    steps:
      draft:
        prompt: "{{ topic }}"
        review: {panel: [{name: critic, prompt: Judge it.}], rework: 1}
      broken: {prompt: "{{ topic }}", optional: true}
      kept: {call: remember, with: {findings: [{text: "{{ topic }}", source: "javascript:x"}]}}
      ask: {approve: "{{ draft }}"}
    result: draft
    """
    answers = {
        "draft": [{"$answer": bad, "$tools": [{bad: {bad: bad}}], "$usd": 0.01}, f"Again. {bad}"],
        "draft/round1/critic": {"score": 10, "feedback": bad},
        "draft/round2/critic": {"score": 90, "feedback": bad},
        "broken": {"$error": bad},
    }
    return run(flow, answers, {"topic": bad})
