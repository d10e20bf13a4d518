import stat
from pathlib import Path

import pytest

from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.workspace.config.file import read_config
from catalog_pipeline.workspace.config_path import find_config
from catalog_pipeline.workspace.keys import generate_key, target_key
from catalog_pipeline_tests.support import write


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sorces: {}", "there is no key 'sorces'; did you mean 'sources'?"),
        ("sources: {a: {path: x, layot: auto}}", "sources.a: there is no key 'layot'"),
        ("sources: {a: {}}", "sources.a.path: Field required"),
        ("sources: {a: {path: x, layout: '{table}/*'}}", "sources.a.layout: give 'auto'"),
        ("sources: {a: {path: x, suffixes: {txt: prose}}}", "choose from: arrow, avro, cbc, cbor, csv"),
        ("sources: {a: {path: x, timezone: Mars}}", "sources.a.timezone"),
        ("sources: {a: {path: '${NOT_SET}'}}", "sources.a.path: the environment variable NOT_SET is not set"),
        (
            "sources: {a: {path: x, datasets: {d: {rules: {pattern: {f: '('}}}}}}",
            "rules.pattern.f: not an RE2",
        ),
        ("masking: {new_fields: drop}", "masking.new_fields: Input should be 'redact', 'hold' or 'trust'"),
        ("masking: {masks: {EMAIL: blur}}", "masking.masks.EMAIL: unknown mask"),
        ("masking: {masks: {EMIAL: hash}}", "masking.masks: there is no classification 'EMIAL'"),
        ("masking: {targets: {t: {path: x, key: hunter2}}}", "keep the key out of this file"),
        ("masking: {targets: {a: {path: x}, b: {path: x/y}}}", "folders of their own"),
        ("sources: {a: {path: x}}\nsources: {}", "line 2: 'sources' is given twice"),
        ("sources: [", "line 1"),
    ],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(ConfigError) as caught:
        read_config(write(".", {"catalog.yaml": text}) / "catalog.yaml")
    assert message in str(caught.value)
    assert "hunter2" not in str(caught.value)


def test_a_field_may_be_called_no_or_a_number():
    text = "sources: {a: {path: x, datasets: {d: {fields: {no: {pii: true}, 2026: {pii: true}}}}}}"
    config = read_config(write(".", {"catalog.yaml": text}) / "catalog.yaml")
    assert list(config.sources["a"].datasets["d"].fields) == ["no", "2026"]


def test_where_the_file_is_looked_for(monkeypatch):
    assert find_config() is None
    for name in ("data/catalog.yaml", "catalog.yaml"):
        write(".", {name: ""})
        assert find_config() == Path(name).resolve()
    write(".", {"a.yaml": "", "b.yaml": ""})
    monkeypatch.setenv("CATALOG_PIPELINE_CONFIG", "a.yaml")
    assert (find_config().name, find_config("b.yaml").name) == ("a.yaml", "b.yaml")


def test_a_key_is_generated_once_for_its_owner_alone(project):
    assert "Back it up" in generate_key(project.workspace)
    first = target_key(project.workspace, "test").id
    assert generate_key(project.workspace) is None
    assert target_key(project.workspace, "test").id == first
    assert stat.S_IMODE((project.root / ".catalog" / "mask.key").stat().st_mode) == 0o600
