"""Decides which fields hold personal data, and gives the evidence."""

from catalog_pipeline.detect.custom import CustomClassification
from catalog_pipeline.detect.detector import Detector
from catalog_pipeline.detect.findings import Span, Verdict
from catalog_pipeline.detect.rulebook import CLASSIFICATIONS, PERSONAL
from catalog_pipeline.detect.text_search import looks_personal

__all__ = [
    "CLASSIFICATIONS",
    "PERSONAL",
    "CustomClassification",
    "Detector",
    "Span",
    "Verdict",
    "looks_personal",
]
