"""The names under which the last outcome of each kind of job is stored."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    pass

PIPELINE = "pipeline"  # the job under which an outcome is stored

LINEAGE = "lineage"  # the job, among a platform's outcomes

CRAWL = "crawl"


def masking_job(target: str) -> str:
    """Return the name under which the outcome of a source's last masking is stored."""
    return f"masking {target}"
