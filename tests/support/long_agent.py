"""A long agent for the mocks: it thinks, reads, writes, edits and sends mail, for many turns.

    agent = LongAgent(seed=3)  # or LongAgent(turns=48, tokens=135_000)
    agent.prepare(project)  # writes the files that it will read
    with MessagesApi(agent) as api:  # or ChatApi
        ...  # run {"steps": {"build": agent.step(outbox)}}
    assert agent.files_in(project) == agent.files and agent.mails_in(outbox) == agent.mails

It has no state: its reply is a function of the conversation alone. Each reply begins "Turn N.", and
it goes on after the last such reply whose call was answered. So a conversation that is lost starts
over, and one that is restored or trimmed goes on. An edit that is made twice shows in the files.
"""

import random
import re
import sys
from pathlib import Path

from support import mail_server
from support.billing import as_blocks, text_tokens, tokens
from support.messages_api import Reply, thinking, tool
from support.messages_api.request import text_of

SEND = "mcp__mail__send"
END = "END OF FILE\n"
_WORDS = (
    "parser reads each record then checks its fields against the schema before any row is stored "
    "while callers retry failed requests with growing delays and log what changed for later review"
)
_OPENING = 3000  # about the tokens of the tools and the prompts


class LongAgent:
    """turns: requests in an unbroken run, the answer included. By default 30 to 60, by the seed.
    tokens: about how large the conversation is at its end, if the turns alone are not larger.
    thinking: the mean tokens of reasoning in a turn.
    delay: seconds before each reply, to give a trial time to interrupt.
    """

    def __init__(self, seed=0, *, turns=None, tokens=40_000, thinking=400, delay=0):
        self.seed, self.delay = seed, delay
        self._chance = chance = random.Random(f"long agent {seed}")
        self.turns = turns or chance.randint(30, 60)
        self.answer = f"All {self.turns} turns are done."
        self.sources, self.files, self.mails = {}, {}, []  # what it reads, leaves and sends
        self._thoughts = [round(thinking * chance.uniform(0.2, 1.8)) for _ in range(self.turns)]
        kinds = [self._read, self._write, self._edit, self._send]
        kinds += chance.choices(kinds, [9, 4, 5, 2], k=self.turns)
        self.calls = [kind(turn) for turn, kind in enumerate(kinds[: self.turns - 1], 1)]
        self._fill_sources(tokens)

    def prepare(self, folder="."):
        for name, text in self.sources.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_text(text, encoding="utf-8")

    def step(self, outbox, **more):
        """Its pipeline step. Keep the outbox outside the workspace, which may be rolled back."""
        server = [mail_server.__file__, str(Path(outbox).resolve())]
        return {
            "prompt": "Go through the sources, keep notes, and mail your progress.",
            "tools": ["Read", "Write", "Edit", SEND],
            "mcp": {"mail": {"command": sys.executable, "args": server}},
            "limits": {"turns": 3 * self.turns, "reads": 3 * self.turns},
            **more,
        }

    @staticmethod
    def files_in(folder="."):
        found = Path(folder, "notes").glob("*")
        return {f"notes/{file.name}": file.read_text(encoding="utf-8") for file in found}

    @staticmethod
    def mails_in(outbox):
        file = Path(outbox)
        return file.read_text(encoding="utf-8").splitlines() if file.exists() else []

    def __call__(self, request):
        turn = self.turn_of(request)
        thought = thinking(f"Now for turn {turn}.", tokens=self._thoughts[turn - 1])
        if turn == self.turns:
            blocks = [{"summary": self.answer} if request.schema else self.answer]
        elif "Read" not in request.tools:  # it is asked to sum up
            blocks = [f"The work is finished up to turn {turn - 1}."]
        else:
            blocks = [f"Turn {turn}.", self.calls[turn - 1]]
        return Reply(thought, *blocks, delay=self.delay)

    def turn_of(self, request):
        """Which turn, from 1, this request asks for. A number that comes twice was paid twice.
        A file tool that failed is tried once more; a mail never is."""
        done, failed, current = 0, set(), None
        for message in request.body["messages"]:
            text = text_of(message["content"])
            done = max([done, *map(int, re.findall(r"finished up to turn (\d+)", text))])
            if message["role"] == "assistant":
                current = max(map(int, re.findall(r"Turn (\d+)\.", text)), default=None)
            for block in as_blocks(message["content"]):
                if block["type"] != "tool_result" or not current:
                    continue
                may_repeat = current not in failed and self.calls[current - 1]["name"] != SEND
                done = current - 1 if block.get("is_error") and may_repeat else current
                failed.add(current)
        return done + 1

    def _read(self, turn):
        self.sources[name := f"sources/{turn:02}.txt"] = ""
        return tool("Read", file_path=name)

    def _write(self, turn):
        self.files[name := f"notes/{turn:02}.txt"] = self._lines(300) + END
        return tool("Write", file_path=name, content=self.files[name])

    def _edit(self, turn):
        name, new = self._chance.choice(list(self.files)), f"Edit {turn}: {self._lines(60)}{END}"
        self.files[name] = self.files[name].replace(END, new)
        return tool("Edit", file_path=name, old_string=END, new_string=new)

    def _send(self, turn):
        self.mails.append(f"Progress {turn} of seed {self.seed}")
        return tool(SEND, subject=self.mails[-1])

    def _fill_sources(self, total):
        spoken = sum(self._thoughts) + sum(tokens(call) + 30 for call in self.calls)
        each = max(100, (total - _OPENING - spoken) / len(self.sources))
        for name in self.sources:
            self.sources[name] = self._lines(each * 0.95)  # Read adds line numbers

    def _lines(self, size):
        lines = []
        while size > 0:
            lines.append(" ".join(self._chance.choices(_WORDS.split(), k=20)) + ".\n")
            size -= text_tokens(lines[-1])
        return "".join(lines)
