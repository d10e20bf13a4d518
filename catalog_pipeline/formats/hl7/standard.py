"""The names and data types that the standard gives to fields and components, from hl7apy.

A position keeps its meaning from one version to the next, and senders often use fields of a later version
than they declare. So one definition serves every version, and a field has one path in all of them.
"""

import re
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import hl7apy

# The first that defines a position, and has not withdrawn it, counts.
_FIELD_VERSIONS = ("2.8.2", "2.6", "2.5.1", "2.4", "2.3.1")
_COMPONENT_VERSIONS = ("2.5.1", "2.8.2", "2.4", "2.3.1")
_CODING_SYSTEM = re.compile(
    r"(HL7|ISO|NIP|ICD|CPT|SNOMED)[-\d]*(CM|CT)?|CDCREC|LOINC|UCUM|SCT|RXNORM|NCIT|[CM]VX"
)


class Element(NamedTuple):
    type: str
    name: str


def field_of(segment: str, number: int) -> Element | None:
    return None if segment.startswith("Z") else _defined(_FIELD_VERSIONS, "FIELDS", f"{segment}_{number}")


def component_of(data_type: str, number: int) -> Element | None:
    return _defined(_COMPONENT_VERSIONS, "DATATYPES", f"{data_type}_{number}")


def is_listed(code: str) -> bool:
    """Return whether one of the standard's tables has a code, or it names a public coding system."""
    return code.upper() in _table_codes() or bool(_CODING_SYSTEM.fullmatch(code))


@cache
def _table_codes() -> frozenset[str]:
    tables = (
        table for version in ("2.5.1", "2.8.2") for table in hl7apy.load_library(version).TABLES.values()
    )
    return frozenset(code.upper() for _, codes in tables for code in codes)


def _defined(versions: Iterable[str], table: str, key: str) -> Element | None:
    for version in versions:
        found = getattr(hl7apy.load_library(version), table).get(key)
        if found and found[2] and found[2].upper() != "WD" and found[3]:
            return Element(found[2], re.sub(r"_s(?=_)|_+(?=_)|_+$", "", found[3].lower()))
    return None
