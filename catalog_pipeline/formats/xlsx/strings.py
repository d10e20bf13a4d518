"""The table of shared strings, in which most workbooks keep the texts of their cells."""

from array import array

from lxml import etree

from catalog_pipeline.formats.xlsx.package import DAMAGED, Element, Package
from catalog_pipeline.formats.xlsx.values import unescaped
from catalog_pipeline.model.errors import InputError

MAX_STRINGS_BYTES = 512 << 20


def plain_text(item: Element) -> str:
    """Return the text of a shared or inline string, without its phonetic runs."""
    if len(item) == 1 and str((only := item[0]).tag).endswith("}t"):
        return unescaped(only.text or "")
    runs = (item, *item.iterchildren("{*}r"))
    return "".join(unescaped(run.findtext("{*}t") or "") for run in runs)


class SharedStrings:
    """Any cell may use any string, so all are held in memory, end to end."""

    def __init__(self, package: Package, part: str | None) -> None:
        if part and package.size(part) > MAX_STRINGS_BYTES:
            raise InputError(
                f"the workbook's shared strings are larger than {MAX_STRINGS_BYTES >> 20} MiB; "
                "save its sheets as CSV"
            )
        self._data, self._ends = bytearray(), array("Q", [0])
        self._rich: dict[int, bytes] = {}
        for index, item in enumerate(package.elements(part, "si") if part else ()):
            if item.getparent() is None:
                break
            if len(item) and not str(item[0].tag).endswith("}t"):
                self._rich[index] = etree.tostring(item, with_tail=False)
            self._data += plain_text(item).encode()
            self._ends.append(len(self._data))

    def __getitem__(self, index: int) -> str:
        if not 0 <= index < len(self._ends) - 1:
            raise InputError(DAMAGED)
        return self._data[self._ends[index] : self._ends[index + 1]].decode()

    def rich(self, index: int) -> Element | None:
        """Return the element of a string, if it consists of runs with fonts of their own."""
        return etree.fromstring(self._rich[index]) if index in self._rich else None
