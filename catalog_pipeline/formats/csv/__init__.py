"""CSV, TSV and other delimited text."""

from catalog_pipeline.formats.format import Format

CSV = Format(
    "csv",
    [".csv", ".tsv", ".tab", ".psv"],
    settings={
        **dict.fromkeys(("delimiter", "quote", "escape", "encoding"), str),
        **dict.fromkeys(("header", "day_first", "decimal_comma", "trust_rows"), bool),
        **dict.fromkeys(("skip_rows", "footer_rows", "header_rows"), int),
    },
    reader=f"{__name__}.reader:CsvReader",
    codec=f"{__name__}.codec:CsvCodec",
    one_pass_codec=f"{__name__}.codec_one_pass:GuessingCsvCodec",
    codec_settings={"trim": bool},
    dialects={".tsv": {"delimiter": "\t"}, ".tab": {"delimiter": "\t"}, ".psv": {"delimiter": "|"}},
    recognizers={".txt": f"{__name__}.head:holds_table"},
    media_types={"csv": ".csv", "tsv": ".tsv", "values": ".tsv"},
    is_untyped=True,
    has_comment_lines=True,
)
