"""A mistake in a definition, and where in its file the mistake is."""

from tallyrun.errors import TallyrunError

Location = tuple[str | int, ...]  # the keys and list positions that lead to a value


class DefinitionError(TallyrunError):
    """A value or template that cannot be read, or is not valid where it stands."""

    def __init__(self, cause: str, remedy: str, at: Location = (), line: int = 0) -> None:
        super().__init__(f"{cause} {remedy}")
        self.cause = cause
        self.remedy = remedy
        self.at = at  # relative to the value that was being read
        self.line = line  # within that value's text, from 0
