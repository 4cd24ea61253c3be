"""Reading one agent file by itself."""

from tallyrun.definition.agents import parse_agent
from tallyrun.definition.yaml_file import read_text
from tallyrun.errors import FileError


def read_agent(path):
    file = parse_agent(path, read_text(path))
    if file.agent is None:
        raise FileError(file.problems)
    return file.agent
