"""Column -> verdict: which fields hold personal data, and why."""

from catalog_pipeline.detect.detector import (
    CLASSIFICATIONS,
    PERSONAL,
    CustomClassification,
    Detector,
    looks_personal,
)
from catalog_pipeline.detect.findings import Span, Verdict

__all__ = [
    "CLASSIFICATIONS",
    "PERSONAL",
    "CustomClassification",
    "Detector",
    "Span",
    "Verdict",
    "looks_personal",
]
