"""Python functions that are generated from a schema, so that it is not walked for each value."""

from collections.abc import Mapping
from textwrap import indent
from typing import Any


class Scope:
    """The globals of some generated functions. A schema's text must enter them only as a `constant`."""

    def __init__(self, runtime: Mapping[str, Any]) -> None:
        self.names = dict(runtime)

    def constant(self, value: Any) -> str:
        """Return a new name for a value."""
        name = f"constant{len(self.names)}"
        self.names[name] = value
        return name

    def function(self, parameters: str, body: str) -> str:
        """Define a function, and return its name."""
        name = f"function{len(self.names)}"
        exec(f"def {name}({parameters}):\n{indented(body)}", self.names)
        return name


def indented(code: str, levels: int = 1) -> str:
    return indent(code, "    " * levels)
