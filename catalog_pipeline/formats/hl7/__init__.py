"""HL7 v2 messages, in their usual encoding with `|` and `^`."""

from catalog_pipeline.formats.format import Format

HL7 = Format(
    "hl7",
    [".hl7"],
    settings={"encoding": str},
    reader=f"{__name__}.reader:Hl7Reader",
    recognizers=dict.fromkeys((".txt", ".dat", ".msg"), f"{__name__}.segments:holds_messages"),
    is_slow=True,
    in_matrix=False,
)
