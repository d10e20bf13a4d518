"""Works out a dataset's asset name in Dagster, so that pages can link to it without importing Dagster."""

import hashlib
import re
import unicodedata

from catalog_pipeline.views.models import DatasetSummary

_LONGEST = 48


def slug(name: str) -> str:
    """Return a name that Dagster accepts. One that had to change gets a hash, so that no two collide."""
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    plain = re.sub(r"[^A-Za-z0-9_]+", "_", plain)[:_LONGEST]
    if plain == name:
        return name
    return f"{plain.strip('_')}_{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:6]}"


def node_path(dataset: DatasetSummary) -> list[str]:
    source, name, format = dataset["source"], dataset["name"], dataset["format"]
    if dataset["kind"] == "subject":
        return [slug(source), "subjects", slug(name)]
    schema = dataset["id"].removeprefix(f"{source}/").removesuffix(f"/{name}.{format}")
    return [slug(source), slug(schema), f"{slug(name)}_{slug(format)}"]
