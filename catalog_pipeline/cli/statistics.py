"""A report of `stats` as a table."""

from typing import Any

from catalog_pipeline.cli.output import print_table

_FIGURES = ("min", "max", "mean", "median", "stddev")
_BARS = " ▁▂▃▄▅▆▇█"
_MOST_VALUES = 3
_WIDTH = 26  # of a text


def print_statistics(report: dict[str, Any]) -> None:
    title = f"{report['events']:,} events"
    if report.get("last"):
        title += f": {report['first']:,} to {report['last']:,}"
    if report.get("end"):
        title += f": {report['start']} to {report['end']}"
    rows = [
        [
            field["path"],
            field["type"],
            *(field["metrics"][name] for name in ("count", "nulls", "distinct")),
            *(_figure(field["metrics"].get(name)) for name in _FIGURES),
            "withheld: may be personal" if field["withheld"] else _distribution(field["metrics"]),
        ]
        for field in report["fields"]
    ]
    print_table(["field", "type", "count", "nulls", "distinct", *_FIGURES, "distribution"], rows, title)


def _figure(value: Any) -> str | None:
    if isinstance(value, float):
        return f"{value:,.2f}" if 1000 <= abs(value) < 1e15 else f"{value:.6g}"
    text = "" if value is None else str(value)
    return text if len(text) <= _WIDTH else text[: _WIDTH - 1] + "…"


def _distribution(metrics: dict[str, Any]) -> str:
    if "histogram" in metrics:
        counts = metrics["histogram"]["counts"]
        return "".join(_BARS[-(-count * (len(_BARS) - 1) // max(counts))] for count in counts)
    frequent = list(metrics.get("values", {}).items())[:_MOST_VALUES]
    return ", ".join(f"{_figure(value)} ({count:,})" for value, count in frequent)
