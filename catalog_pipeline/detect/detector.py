"""Classifies columns by name and by the values that prove what they are."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from catalog_pipeline.detect.findings import Span, Verdict, without_overlaps
from catalog_pipeline.detect.identifiers import find_emails, find_ibans
from catalog_pipeline.model.columns import Column
from catalog_pipeline.model.paths import FieldPath

CLASSIFICATIONS = tuple(
    """FULL_NAME FIRST_NAME MIDDLE_NAME LAST_NAME EMAIL PHONE STREET_ADDRESS CITY POSTAL_CODE LATITUDE
    LONGITUDE DATE_OF_BIRTH GENDER SSN NATIONAL_ID PASSPORT DRIVER_LICENSE TAX_ID CREDIT_CARD IBAN BANK_ACCOUNT
    ROUTING_NUMBER IP_ADDRESS MAC_ADDRESS USERNAME PASSWORD FREE_TEXT AGE ETHNICITY RELIGION HEALTH SALARY
    CARD_SECURITY_CODE PIN SECRET DEVICE_ID VEHICLE_ID SOCIAL_HANDLE""".split()
)
PERSONAL = frozenset(CLASSIFICATIONS)
_NAMES = {name.lower(): name for name in CLASSIFICATIONS} | {
    "card_number": "CREDIT_CARD",
    "name": "FULL_NAME",
}


@dataclass(frozen=True)
class CustomClassification:
    name: str
    name_pattern: str | None = None
    value_pattern: str | None = None
    words: Sequence[str] = ()


def looks_personal(text: str) -> bool:
    return any(find_emails(text)) or any(find_ibans(text))


class Detector:
    def __init__(
        self,
        custom: Sequence[CustomClassification] = (),
        threshold: float = 0.5,
        spacy_model: str | None = None,
    ) -> None:
        self.threshold = threshold

    def classify(self, columns: Sequence[Column], dataset: str = "") -> dict[FieldPath, Verdict]:
        return {column.path: self._verdict(column) for column in columns}

    def spans(self, text: str, deep: bool = False) -> list[Span]:
        return without_overlaps([*find_emails(text), *find_ibans(text)])

    def _verdict(self, column: Column) -> Verdict:
        for word, name in _NAMES.items():
            if re.search(f"(^|_){word}$", column.path[-1].lower()):
                return Verdict(name, 0.8, (f"name matches {word}",))
        for text in column.values.drop_null()[:20].to_pylist():
            for span in self.spans(text):
                return Verdict(span.classification, 0.9, ("values match",))
        return Verdict(None, 0.0, ())
