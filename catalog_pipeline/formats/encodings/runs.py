"""An encoded stretch of a text, which is what each encoding's finder yields."""

from collections.abc import Callable, Iterator
from typing import NamedTuple


class Run(NamedTuple):
    """A stretch of a text in one encoding, with its content and the way back."""

    start: int
    end: int
    encoding: str
    content: str  # bytes are shown as `model/byte_text.py` says
    encode: Callable[[str], str]  # spells other content in the same way
    label: str | None = None  # the key that the encoding itself gives it
    is_token: bool = False  # it may be a personal value as it stands, without being decoded
    is_doubtful: bool = False  # it reads as words or a path, and so probably decodes by chance
    is_plain: bool = False  # its content holds no further encoding


Finder = Callable[[str], Iterator[Run]]
