"""Excel workbooks."""

from catalog_pipeline.formats.format import Format

XLSX = Format(
    "xlsx",
    [".xlsx", ".xlsm"],
    settings={
        **dict.fromkeys(("header", "day_first", "decimal_comma", "trust_rows"), bool),
        **dict.fromkeys(("skip_rows", "footer_rows", "header_rows"), int),
    },
    container=f"{__name__}.container:WorkbookContainer",
    reader=f"{__name__}.reader:SheetReader",
    codec=f"{__name__}.codec:XlsxCodec",
    codec_settings={"sheet": str},
    recognizers=dict.fromkeys((".xls", ".xlsb", ".ods"), f"{__name__}.package:refuse_other_workbook"),
    is_untyped=True,
    in_matrix=False,
)
