"""Reads a small model's answers, and checks them. A check returns what is wrong, or None."""

import re

from tallyrun import context
from tallyrun.store.queries import calls_of

ECHO = 5  # words in a row that show that an instruction was copied

ITEM = re.compile(r"^ *(?:[-*•]|\d+[.)]) +(\S.*)", re.MULTILINE)
BLANK = re.compile(r"\[[^]\n]+\]")  # such as [Your Name]
# The ways in which a model restates its task before it answers.
LEAD_IN = re.compile(
    r"(.*learners will be able to:? *)?(learn (how )?to )?(.*work should (contain|include):? *)?",
    re.IGNORECASE,
)


def items(answer):
    """A list's items, without their markers and without the chat around them."""
    return [it.replace("**", "").strip() for it in ITEM.findall(answer)]


def unquoted(answer):
    text = answer.strip()
    return text[1:-1] if re.fullmatch(r'"[^"]*"', text) else text


def sentence(answer):
    text = LEAD_IN.sub("", unquoted(answer), count=1)
    return text[:1].upper() + text[1:]


def check_list(answer, session):
    listed = items(answer)
    if not 2 <= len(set(listed)) == len(listed) <= 5:
        return "It is not a list of two to five different points."
    return _check_words("\n".join(listed), session, shared=3)


def check_sentence(answer, session):
    if not re.fullmatch(r"""[^.?!\n]{15,250}\.["']?""", text := sentence(answer)):
        return "It is not one short sentence."
    return _check_words(text, session, shared=1)


def check_question(answer, session):
    if not re.fullmatch(r"[^.?!\n]{15,250}\?", text := sentence(answer)):
        return "It is not one short question."
    return _check_words(text, session, shared=1)


def check_sample(answer, session):
    if not 5 <= len(answer.split()) <= 150:
        return "It does not have 5 to 150 words."
    if blank := BLANK.search(answer):
        return f"It has a blank: {blank[0]}."
    return _check_words(answer, session, shared=0)  # a list of prices, say, may share none


def _check_words(text, session, shared):
    """The text must have `shared` of the teacher's words, and no phrase from the instructions."""
    here = context()
    step = here.path.partition("/")[0]
    call = next(it for it in calls_of(here.store, here.run) if it.path == step)
    instructions = _phrases(call.system, call.prompt) - _phrases(*session.values())
    if _phrases(text) & instructions:
        return "It repeats its instructions."
    if len(_stems(text) & _stems(" ".join(session.values()))) < shared:
        return "It is not about this session."
    return None


def _words(text):
    return re.findall(r"[\w']+", text.casefold())


def _stems(text):
    return {word[:5] for word in _words(text) if len(word) >= 5}


def _phrases(*texts):
    split = map(_words, texts)
    return {tuple(it[at : at + ECHO]) for it in split for at in range(len(it) - ECHO + 1)}
