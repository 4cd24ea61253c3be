import re
from html.parser import HTMLParser

from hypothesis import given
from hypothesis import strategies as st

from tallyrun.documents.markup import inert_html

PIECES = [
    *(
        "[a](",
        "![a](",
        ")",
        "<",
        ">",
        '"',
        " ",
        "\n",
        "\n\n",
        "```",
        "`",
        "*",
        "|a|\n|-|\n",
        "[r]: ",
    ),
    *(
        "javascript:x",
        "JaVa&#115;cript:x",
        "data:text/html,x",
        "file:///x",
        "//a.test",
        "/x",
        "[r]",
    ),
    *("https://a.test/", "mailto:a@a.test?attach=x", "<img src=x onerror=y>", "<script>", "\0"),
]
TAGS = "p a em strong s code pre br hr ul ol li blockquote table thead tbody tr th td".split()  # noqa: SIM905


class Inspector(HTMLParser):
    def handle_starttag(self, tag, attributes):
        assert tag in TAGS or re.fullmatch("h[1-6]", tag)
        for name, value in attributes:
            assert name in ("href", "rel", "class", "start")
            assert name != "href" or re.match(r"https?://|mailto:[^?]+$", value)


@given(st.lists(st.sampled_from(PIECES), max_size=25))
def test_nothing_runs_or_loads(pieces):
    Inspector().feed(inert_html("".join(pieces)))


def test_links_images_and_paths_stay_readable():
    link = '<a href="https://a.test/{}" rel="noopener noreferrer">{}</a>'.format
    assert inert_html("![chart](https://a.test/c.png) [brief](briefs/가.md) https://a.test/x") == (
        f"<p>{link('c.png', 'chart')} brief (briefs/가.md) {link('x', 'https://a.test/x')}</p>\n"
    )
