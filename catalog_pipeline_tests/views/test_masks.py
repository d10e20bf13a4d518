"""Where are the emails, and are they masked?"""

import pytest

from catalog_pipeline import views
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline_tests.support import PEOPLE, places_holding
from catalog_pipeline_tests.views.sample import BOTH, amounts, found

TARGETS = {"test": {"path": "masked"}, "vendor": {"path": "vendor"}}


def tickets(count=600):
    """The notes have one phone number among many dates, and the codes have one stray email."""
    rows = [
        [
            f"u{n}@example.org",
            f"19{50 + n % 40}-03-14",
            f"wrote to u{n}@example.org on 2024-05-{n % 28 + 1:02}",
            f"K{n}",
        ]
        for n in range(count)
    ]
    rows[count // 2 + 1][2] = "asked on 2024-05-02 to be rung on 020 7946 0958 instead"
    rows[count - 2][3] = "una@example.org"
    return "\n".join(["contact,born,notes,code", *map(",".join, rows)]) + "\n"


def masks(project, text, **filters):
    hits = views.search(project.workspace, BOTH, views.Query(text, **filters))["items"]
    return {
        hit["path"]: {target: tuple(how.values()) for target, how in hit["masks"].items()} for hit in hits
    }


def test_a_kind_is_found_by_any_name_and_wherever_it_lies(project):
    project.crawl({"tickets.csv": tickets()})
    for words in ("email", "E-Mails", "e-mail address", "tickets courriel"):
        assert found(project, words) == ["contact", "notes", "code"], words
    for words in ("phone number", "telephone", "phones"):
        assert found(project, words) == found(project, classification=words) == ["notes"], words
    assert found(project, "date of birth") == found(project, "DATE_OF_BIRTH") == ["born"]
    assert found(project, "orders e-mail") == found(project, "email_opt_in") == []
    assert amounts(views.filters(project.workspace, BOTH)["classifications"])["EMAIL"] == 3
    hits = project.command("search", "--classification", "e-mail", "--json").json["fields"]
    assert [hit["contains"] for hit in hits] == [[], ["EMAIL", "PHONE"], ["EMAIL"]]
    assert places_holding("7946", project.workspace.state) == []


def test_a_stray_past_the_sample_is_found_once_masking_has_met_it(project, key):
    project.configure({"sample_rows": 100})
    project.crawl({"stock.csv": "code\n" + "K1\n" * 30_000 + "+44 20 7946 0958\n"})
    assert found(project, "phone") == []
    project.mask()
    assert masks(project, "phone") == {"code": {"test": ("masked", "strays", None)}}


def test_a_mask_is_that_of_the_copy_and_of_the_configuration(project, key):
    def configure(**vendor):
        project.configure(masking={"targets": {**TARGETS, "vendor": {"path": "vendor", **vendor}}})

    configure(masks={"EMAIL": "keep"})
    project.crawl({"tickets.csv": tickets(20)})
    assert masks(project, "contact", target="test")["contact"] == {
        "test": ("masked", "default", "no copy yet")
    }
    project.mask("test")
    project.mask("vendor")
    now = masks(project, "email")
    assert now["contact"] == {"test": ("masked", "default", None), "vendor": ("clear", None, None)}
    assert now["code"] == {"test": ("masked", "strays", None), "vendor": ("clear", None, None)}
    assert found(project, "email", mask="clear") == ["contact", "code"]
    assert found(project, "email", mask="masked") == ["notes"]
    assert found(project, "email", mask="masked", target="test") == ["contact", "notes", "code"]
    assert "u1@example.org on" not in (project.root / "vendor/partners/tickets.csv").read_text()
    as_a_whole = masks(project, "", mask="clear", target="test")
    assert as_a_whole == {"code": {"test": ("clear", None, "except for its strays")}}

    configure(masks={"EMAIL": "hash"})
    exposed = ("clear", None, "until it is masked again")
    assert [masks(project, "email")[path]["vendor"] for path in ("contact", "code")] == [exposed] * 2
    assert found(project, mask="hash") == []
    project.mask("vendor")
    assert (found(project, mask="HASH"), found(project, "email", mask="clear")) == (["contact"], [])
    assert "masked: hash" in project.command("search", "e-mail", "--mask", "hash").out

    configure(fields={"tickets": {"contact": "redact", "born": "keep"}})
    now = masks(project, "", target="vendor")
    assert now["contact"]["vendor"] == ("masked", "redact", "the copy still has hash")
    assert now["born"]["vendor"] == ("clear", None, "from the next masking on")
    for wrong in ({"mask": "hush"}, {"target": "nowhere"}):
        with pytest.raises(ConfigError, match="choose"):
            found(project, **wrong)


def test_free_text_that_a_person_released_is_not_called_masked(project, key):
    project.crawl({"tickets.csv": tickets(20)})
    assert project.command("review", "set", "tickets", "notes", "--classification", "none").code == 0
    project.mask()
    assert "7946" in (project.masked / "tickets.csv").read_text()
    assert found(project, "phone", mask="clear") == ["notes"]
    assert "u1@example.org" not in (project.masked / "tickets.csv").read_text()
    note = "its strays are masked, and the rest of the text is in the clear"
    assert masks(project, "e-mail")["notes"] == {"test": ("clear", None, note)}


def test_fields_that_only_older_copies_have_are_found(project, key):
    project.configure(
        masking={"targets": {**TARGETS, "vendor": {"path": "vendor", "masks": {"EMAIL": "keep"}}}}
    )
    project.crawl(
        {"tickets.csv": tickets(20), "people_1.csv": "id,reach\n1,ivo@example.org\n2,una@example.org\n"}
    )
    project.mask("test")
    project.mask("vendor")
    for name in ("tickets.csv", "people_1.csv"):
        (project.input / name).unlink()
    project.crawl({"people_2.csv": "id\n3\n"})
    older = "only in older copies"
    assert found(project, "e-mail", mask="clear") == ["reach", "contact", "code"]
    hits = masks(project, "e-mail")
    assert (
        hits["reach"]
        == hits["contact"]
        == {"test": ("masked", "default", older), "vendor": ("clear", None, older)}
    )
    assert hits["code"]["test"] == ("masked", "strays", older)
    assert found(project, "people") == ["id", "reach"]
    assert views.search(project.workspace, ["events"], views.Query("e-mail"))["items"] == []
    (project.root / "vendor/partners/tickets.csv").unlink()
    assert found(project, "e-mail", mask="clear") == ["reach"]
    assert found(project, "e-mail", target="vendor") == ["reach"]


def test_a_dataset_with_only_a_schema_awaits_no_copy(project, key):
    project.run(
        {"people.avsc": '{"type": "record", "name": "P", "fields": [{"name": "email", "type": "string"}]}'}
    )
    assert masks(project, "email") == {"email": {}}


def test_a_cell_that_was_copied_whole_shows_the_fields_inside_it(project, key):
    project.crawl({"log.csv": 'body\n"{""email"": ""ivo@example.org""}"\n'})
    project.configure(masking={"targets": {"test": {"path": "masked", "fields": {"log": {"body": "keep"}}}}})
    project.mask()
    assert "ivo@" in (project.masked / "log.csv").read_text()
    project.configure()
    assert found(project, "email", mask="clear") == ["body.email"]


def test_a_target_that_cannot_be_read_is_never_called_masked(project, key, monkeypatch):
    project.run({"people.csv": PEOPLE})

    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr("catalog_pipeline.masking.target.Target.copies", refuse)
    assert masks(project, "email", mask="clear") == {
        "email": {"test": ("unknown", None, "the target cannot be read")}
    }
    assert found(project, mask="masked") == []
