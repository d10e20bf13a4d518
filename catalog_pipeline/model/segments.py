"""Recognises HL7 v2, X12 and EDIFACT, which are delimited text but no tables.

Each segment of a message has fields of its own, so a column would mix names, codes and dates, and none of
them would be masked. HL7 has a format of its own, and the other two are refused.
"""

import re
from collections import Counter
from collections.abc import Iterator

from catalog_pipeline.model.lazy_patterns import lazy_pattern

HL7_V2 = "HL7 v2"

_SAMPLE_BYTES = 32 << 10
_TABLE_DELIMITERS = ",;\t|"
_QUOTED_CELL = re.compile(r'(?<![^,;\t|\n ])"((?:[^"]++|"")*+)(?:"(?![^,;\t|\n ])|\Z)')
_WITHIN_CELL = str.maketrans(",;\t\n", "    ")
_FRAMING = " \t\v\x02\x1c\ufeff"  # padding, and the marks with which MLLP and others open a message


class _Standard:
    def __init__(self, name: str, separator: str, openings: list[str], tags: str) -> None:
        """Describe a standard. One of its `openings` proves it; without one, its `tags` must prevail."""
        self.name = name
        self.openings = [re.compile(opening) for opening in openings]
        self.segment = rf"(?:{'|'.join(tags.split())})[{separator}]"  # with the usual separator
        self.tag = lazy_pattern(rf"([^\w ])[ \n]*+({'|'.join(tags.split())})(?=([^\w \n]))")


# A message may choose its separator, so `(\W)` takes it and `\1` repeats it.
_STANDARDS = (
    _Standard(
        HL7_V2,
        "|",
        [
            r"(?:MSH|FHS|BHS)(\W)(?:\^~|(?:(?!\1)([^\w\s])(?!\2)){4,5}\1)",  # a header's other delimiters
            r"PID\|\d*(?:\|[^|]*){4}\^",  # a patient's name
        ],
        "ACC AIG AIL AIP AIS AL1 BHS BTS DG1 DRG ERR EVN FHS FT1 FTS GT1 IAM IN1 IN2 IN3 MFE MFI MRG MSA MSH "
        "NK1 NTE OBR OBX ORC PD1 PID PR1 PRD PV1 PV2 QAK QPD QRD RGS ROL RXA RXC RXD RXE RXO RXR SCH SFT SPM "
        "STF TQ1 TXA",
    ),
    _Standard(
        "X12",
        "*",
        [
            r"ISA(\W)0\d\1.{0,10}\1(?:0\d)\1.{0,10}\1\w\w\1",  # the envelope
            r"NM1(\W)\w{2,3}\1[12]\1",  # the name of a person or a firm
        ],
        "ACK AK1 AK2 AK5 AK9 AMT B10 BAK BEG BGN BHT BIG BPR BSN CAS CL1 CLM CLP COB CTT CUR DMG DTM DTP EB "
        "ENT EQ GE GS HD HI HL IEA INS ISA IT1 ITD LIN LX N1 N2 N3 N4 N9 NM1 NTE PAT PER PID PO1 PRF PRV QTY "
        "REF RMR SAC SBR SE SN1 ST STC SV1 SV2 SVC TD1 TD5 TDS TRN",
    ),
    _Standard(
        "EDIFACT",
        "+",
        [
            r"UNA:\+|(?:UNA\W{6})?UNB\WUNO[A-Z]\W\d",  # the envelope
            r"UNH(\W)\w+\1[A-Z]{6}(\W)\w{1,3}\2\w{1,3}\2UN",  # a message's header
            r"NAD\+\w{2,3}\+",  # a name and address
        ],
        "ALC ATT BGM CNT COM CTA CUX DOC DTM EMP EQD FII FTX GID GIS IMD LIN LOC MEA MOA NAD NAT PAC PAT PDI "
        "PIA PNA PRI QTY RFF TAX TDT UNB UNE UNG UNH UNS UNT UNZ",
    ),
)
# A site names its own HL7 segments with a Z. A tag with just one word, such as `ST*12`, is an ordinary code.
_SEGMENT = lazy_pattern(rf"(?:{'|'.join(each.segment for each in _STANDARDS)}|Z\w\w\|)[\w.-]*[|*+:^~' ]")


def holds_segments(cell: str) -> bool:
    """Return whether a cell holds a message, or a single segment of one."""
    return bool(_SEGMENT.match(cell.lstrip(_FRAMING)) or segment_standard(cell.encode()))


def segment_standard(text: bytes) -> str | None:
    """Return the standard of the messages that this UTF-8 text starts with, or None if it has none."""
    sample = text[:_SAMPLE_BYTES].decode(errors="replace").replace("\r", "\n")
    # A message inside a cell is a value like any other.
    sample = _QUOTED_CELL.sub(lambda cell: cell[1].translate(_WITHIN_CELL), sample)
    lines = [line.lstrip(_FRAMING) for line in sample.split("\n") if line.strip()]
    if len(text) > _SAMPLE_BYTES and len(lines) > 1:
        lines.pop()  # it is cut short
    header = _table_header(lines)
    for standard in _STANDARDS:
        if any(any(map(opening.match, [header] if header else lines)) for opening in standard.openings):
            return standard.name
    if header:
        return None
    body = "\n" + "\n".join(lines)
    count, name = max((max(_known_segments(body, each), default=0), each.name) for each in _STANDARDS)
    return name if count else None


def _table_header(lines: list[str]) -> str | None:
    """Return the first row, if most lines are rows with the same number of cells."""
    for delimiter in _TABLE_DELIMITERS:
        rows = [line for line in lines if delimiter in line]
        if len(rows) > max(1, len(lines) / 2) and len({row.count(delimiter) for row in rows}) == 1:
            return rows[0]
    return None


def _known_segments(text: str, standard: _Standard) -> Iterator[int]:
    """Count the standard's segments, for each likely pair of delimiters that cuts the text into them."""
    pairs = Counter((before, after) for before, _, after in standard.tag.findall(text))
    for (ending, separator), _ in pairs.most_common(3):
        known = {found[2] for found in standard.tag.finditer(text) if found[3] == separator}
        start = re.compile(rf" *([A-Z][A-Z0-9]{{1,2}}){re.escape(separator)}")
        for segments in (text.split("\n"), text.replace("\n", "").split(ending)):
            tagged = [found for segment in segments if (found := start.match(segment))]
            tags = [found[1] for found in tagged if found[1] in known]
            fills_text = sum(len(found.string) for found in tagged) > len(text) / 3
            if fills_text and len(set(tags)) > 1 and len(tags) >= len(tagged) / 2:
                yield len(tags)
