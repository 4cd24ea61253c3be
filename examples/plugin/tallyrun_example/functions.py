import re


def slug(text: str) -> str:
    """The text's words in lower case, joined by hyphens."""
    return "-".join(re.findall(r"\w+", text.lower()))
