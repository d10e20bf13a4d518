"""How long work reports on itself."""


class Progress:
    """Reports nothing; the command line has a subclass that draws a bar."""

    def start(self, task: str, steps: int) -> None:
        """A task of so many datasets or files begins."""

    def advance(self, steps: int = 0, records: int = 0) -> None:
        """Steps of the current task are done, or records were read."""
