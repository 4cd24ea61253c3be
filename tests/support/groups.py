"""For a mock that answers the requests of `per_call`, in the form that each asks for."""

import json
import re


def items_in(request):
    """Each item's text by its id. Empty if the request is for one item alone."""
    listed = request.prompt.partition("\nThe items, each as its id and its text:\n")[2]
    return {id: json.loads(text) for id, text in re.findall(r'(?m)^(\d+): (".*")$', listed)}


def group_reply(request, answers):
    """`answers` has pairs of an id and its answer."""
    if not (columns := re.search(r"The columns are: id,(.*)", request.prompt)):
        return {"answers": [{"id": id, "answer": it} for id, it in answers]}
    rows = ([id, *map(it.get, columns[1].split(","))] for id, it in answers)
    return "\n".join(",".join(json.dumps(cell).strip('"') for cell in row) for row in rows)


def answer_each(request, answer):
    """The reply to a group, where `answer(text)` is one item's. None if it is no group."""
    items = items_in(request)
    return group_reply(request, [(id, answer(it)) for id, it in items.items()]) if items else None
