"""The manual's references are held to the code, and its links to the pages."""

import importlib.util
import json
import re
import tomllib
import typing

import pydantic
import pytest

import catalog_pipeline
from catalog_pipeline.workspace.config import Config
from catalog_pipeline_tests.docs import reference
from catalog_pipeline_tests.support import REPOSITORY

DOCS = REPOSITORY / "docs"
PAGES = [REPOSITORY / "README.md", *sorted(DOCS.glob("*.md"))]
MANUAL = "".join(page.read_text() for page in PAGES)
PACKAGE = REPOSITORY / "catalog_pipeline"
SOURCE = "".join(path.read_text() for path in PACKAGE.rglob("*.py"))
CONFIGURATION = (DOCS / "configuration.md").read_text()


def sections(model=Config, place="", seen=None):
    """Each section of catalog.yaml, at the first place where it can stand. `*` is a name of the user's."""
    seen = set() if seen is None else seen
    if model not in seen:
        seen.add(model)
        yield place.removeprefix(".") or "catalog.yaml", model
        for name, field in model.model_fields.items():
            for steps, inner in models_in(field.annotation):
                yield from sections(inner, f"{place}.{field.alias or name}{steps}", seen)


def models_in(annotation, steps=""):
    if isinstance(annotation, type) and issubclass(annotation, pydantic.BaseModel):
        yield steps, annotation
    step = {dict: ".*", list: "[]"}.get(typing.get_origin(annotation), "")
    for inner in typing.get_args(annotation):
        yield from models_in(inner, steps + step)


def documented_defaults(place):
    """By key, from the table under the section's heading."""
    text = CONFIGURATION.partition(f"## `{place}`\n")[2].partition("\n#")[0]
    rows = [line.split("|")[1:3] for line in text.splitlines() if line.startswith("| `")]
    return {key: default for keys, default in rows for key in re.findall(r"`(\w+)`", keys)}


def prose(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text())


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_the_reference_of_commands_is_current():
    assert reference.PAGE.read_text() == reference.page(), "run `make docs`"


@pytest.mark.parametrize(("place", "model"), dict(sections()).items())
def test_each_key_of_the_configuration_is_documented_with_its_default(place, model):
    fields = {field.alias or name: field for name, field in model.model_fields.items()}
    documented = documented_defaults(place)
    assert documented.keys() == fields.keys()
    for key, field in fields.items():
        if field.is_required():
            assert "required" in documented[key], key
        elif field.default and isinstance(field.default, str | int | float):
            assert json.dumps(field.default).strip('"') in documented[key], key


def test_no_section_is_documented_that_does_not_exist():
    assert set(re.findall(r"(?m)^##+ `(.*)`$", CONFIGURATION)) == dict(sections()).keys()


def test_each_environment_variable_is_documented():
    used = set(re.findall(r'"(CATALOG_PIPELINE_[A-Z_]+)"', SOURCE))
    assert used == set(re.findall(r"(?m)^\| `(CATALOG_PIPELINE_\w+)`", CONFIGURATION))


def test_the_public_names_load_and_are_documented():
    page = (DOCS / "python.md").read_text()
    for name in catalog_pipeline.__all__:
        assert getattr(catalog_pipeline, name).__name__ == name
        assert f"`{name}" in page


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_leads_to_every_page():
    linked = set(re.findall(r"\]\(docs/([\w-]+\.md)", PAGES[0].read_text()))
    assert linked == {page.name for page in PAGES[1:]}


def test_the_architecture_has_the_rows_that_the_linter_holds():
    table = (DOCS / "architecture.md").read_text().partition("| Folder |")[2].partition("\n\n")[0]
    rows = [re.findall(r"`([\w/]+?)(?:/|\.py)`", line.split("|")[1]) for line in table.splitlines()[2:]]
    linter = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["tool"]["importlinter"]
    assert rows == [layer.replace(".", "/").split(" | ") for layer in linter["contracts"][0]["layers"]]
    folders = {path.parent.name for path in PACKAGE.glob("*/__init__.py")}
    assert folders <= {name.partition("/")[0] for row in rows for name in row}


@pytest.mark.parametrize("name", ["architecture.md", "contributing.md"])
def test_each_path_and_class_of_the_code_exists(name):
    text = prose(DOCS / name)
    for path in re.findall(r"`([\w./]+(?:/|\.py))`", text):
        assert (PACKAGE / path).exists() or (REPOSITORY / path).exists(), path
    classes = set(re.findall(r"(?m)^class (\w+)", SOURCE)) | {"Path"}
    assert set(re.findall(r"`((?:[A-Z][a-z]+)+)[`.]", text)) <= classes


def test_each_command_and_option_in_an_example_exists():
    commands = reference.commands()
    code = "\n".join(re.findall(r"(?s)```.*?```|`.*?`", MANUAL))
    for line in re.findall(r"catalog-pipeline ([a-z][^`#\n]*)", code):
        name = next((each for each in commands if line.split()[: len(each.split())] == each.split()), None)
        assert name, line
        options = {spelling for each in commands[name].params for spelling in each.opts + each.secondary_opts}
        assert set(re.findall(r"--[a-z-]+", line)) <= options, line


def test_each_make_target_exists():
    targets = re.findall(r"(?m)^([\w-]+):", (REPOSITORY / "Makefile").read_text())
    assert set(re.findall(r"(?m)(?:^|`)make ([\w-]+)", MANUAL)) <= set(targets)


def test_each_name_that_an_example_imports_is_on_the_python_page():
    page = (DOCS / "python.md").read_text()
    for module, names in re.findall(r"(?m)^from (catalog_pipeline[\w.]*) import ([\w, ]+)", MANUAL):
        assert importlib.util.find_spec(module), module
        for name in re.sub(r" as \w+", "", names).split(", "):
            assert re.search(rf"[`.]{name}\b", page), name
