"""Dataset activation as a browser without JavaScript uses it."""

import json
from urllib.parse import urlencode

import pytest
from lxml import html

from catalog_pipeline.access.audit import read_audit
from catalog_pipeline.lineage.sync import evaluate, pending
from catalog_pipeline_tests.lineage.registry import mapping, noted, record
from catalog_pipeline_tests.support import write
from catalog_pipeline_tests.web.activating import MARKUP, in_force, served  # noqa: F401

SHOP = "/activation?registry=shop&type=AVRO"
DELETION = "/activation/delete?registry=shop&type=AVRO"


class Steward:
    def __init__(self, server, role="steward", **options):
        self.client = server.anonymous()
        self.open("/sign-in").press("Sign in", token=server.token(role, **options))
        self.csrf = self.open("/lineage").page.xpath("string(//input[@name='csrf']/@value)")

    def open(self, path):
        return self._took(self.client.get(path))

    def post(self, path, **values):
        return self._took(self.client.post(path, data={"csrf": self.csrf, **values}))

    def press(self, label, **typed):
        """In a name, `__` stands for a dash."""
        query = "//button[starts-with(normalize-space(), $label) or @aria-label=$label]"
        button = self.page.xpath(query, label=label)[0]
        [form] = button.xpath("ancestor::form")
        values = dict(form.form_values()) | {name.replace("__", "-"): text for name, text in typed.items()}
        values |= {button.get("name"): button.get("value")} if button.get("name") else {}
        return self._took(self.client.post(form.action, data=values))

    def review(self, **typed):
        return self.press("Next", **typed).press("Next")

    def text(self, query="//main"):
        return " ".join(self.page.xpath(f"string({query})").split())

    def _took(self, answer):
        self.answer = answer
        if answer.is_redirect:
            return self.open(answer.headers["location"])
        self.page = html.fromstring(answer.text) if "html" in answer.headers["content-type"] else None
        return self


@pytest.fixture
def steward(server):
    return Steward(server, name="maya")


def test_suggestions_are_saved_audited_and_left_for_the_sensor(server, steward):
    evaluate(server.workspace, "shop", 0)
    steward.open("/activation").press("Next")
    assert "Choose a schema type" in steward.text()
    steward.press("Next", target="shop/AVRO").press("Preview", subject="parcels")
    assert "Owners stock" in steward.text("//*[@id='preview']")
    assert "will change2 of 2" in steward.review().text()
    assert in_force(server) is None

    assert "within a minute" in steward.press("Save").text()
    assert in_force(server)["document"]["column_mappings"]["custom_tags"] == [
        {"key": "PII", "expression": ".notes.pii", "is_required": True}
    ]
    assert pending(server.workspace, "shop", 0) == "a mapping changed"
    assert "2 new dataset versions" in steward.post("/activation/apply", registry="shop").text()
    assert "applied already" in steward.post("/activation/apply", registry="shop").text()
    entries, _ = read_audit(server.workspace, None, who="maya")
    assert [each["what"] for each in entries] == ["mapping.apply", "mapping.set"]


def test_a_wrong_row_is_marked_and_cannot_be_saved(server, steward):
    wrong = {
        "ops-0-expression": (" ", "Give an expression"),
        "ops-1-expression": (".a | splt", "does not compile: splt at character 6 is not a function"),
        "ops-2-expression": ('.["a', "the text at character 3 is not closed"),
        "custom_tags-1-key": ("Tier", "Another row has this key"),
        "custom_tags-2-key": ("", "Give the tag a key"),
    }
    values = dict(steward.open(SHOP).page.get_element_by_id("wizard").form_values())
    values |= {name: typed for name, (typed, _) in wrong.items()} | {"custom_tags-2-expression": ".a"}
    for order in ("step:columns", "save"):
        assert steward.post("/activation", **values, do=order).answer.status_code == 422
        for name, (_, message) in wrong.items():
            field = steward.page.get_element_by_id(name)
            assert field.get("aria-invalid") == "true"
            assert message in steward.page.get_element_by_id(field.get("aria-describedby")).text_content()
        assert steward.page.xpath("//*[@autofocus]/@id") == ["ops-0-expression"]
    assert in_force(server) is None


def test_going_back_keeps_all_that_was_typed(server, steward):
    lines = "# the team\r\n.notes.owner"
    steward.open(SHOP).press("Remove Tier", ops__0__expression=lines).press("Next").press("Add a column tag")
    steward.press("Back", column_tags__1__key="Unit", column_tags__1__expression=".a |").press("Back")
    steward.press("Next").press("Next")
    assert steward.text("//*[@id='column_tags-1-expression']") == ".a |"
    steward.press("Next", column_tags__1__expression=".a").press("Save")
    document = in_force(server)["document"]
    assert document["mappings"]["ops"]["add_ownership"]["expression"] == "# the team\n.notes.owner"
    assert document["mappings"]["custom_tags"] == []
    assert [tag["key"] for tag in document["column_mappings"]["custom_tags"]] == ["PII", "Unit"]


def test_nobody_overwrites_or_deletes_a_version_that_they_have_not_seen(server, steward):
    other = Steward(server, name="omar")
    steward.open(SHOP).review(ops__0__expression='"mine"')
    other.open(SHOP).review().press("Save").open(DELETION)
    assert steward.press("Save").answer.status_code == 409
    assert "Nothing was saved. omar saved version 1" in steward.text()
    assert in_force(server)["author"] == "omar"

    steward.press("Save")
    assert other.press("Delete mapping").answer.status_code == 409
    assert (in_force(server)["version"], in_force(server)["author"]) == (2, "maya")


def test_saving_twice_is_no_conflict(server, steward):
    values = dict(steward.open(SHOP).review().page.get_element_by_id("wizard").form_values())
    steward.post("/activation", **values, do="save").post("/activation", **values, do="save")
    assert "version 1 of the Avro mapping of shop stays in force" in steward.text()


def test_going_back_to_save_again_is_a_conflict_only_with_another_sign_in(server):
    token = server.token("steward", name="desk")
    server.token = lambda *_: token
    steward, colleague = Steward(server), Steward(server)
    values = dict(steward.open(SHOP).review().page.get_element_by_id("wizard").form_values())

    def save(expression):
        return steward.post("/activation", **values | {"ops-1-expression": expression}, do="save").text()

    assert "Saved version 1" in save(".name")
    assert "while you" not in steward.post("/activation", **values, do="step:review").text()
    assert "Saved version 2" in save(".type")
    colleague.open(SHOP).review(ops__1__expression=".doc").press("Save")
    assert "Nothing was saved. Elsewhere, you saved version 3" in save(".name")


def test_a_mapping_from_a_file_can_only_be_downloaded(project, server, steward):
    assert "catalog.yaml takes it from filed.json" in steward.open("/lineage").text()
    steward.open("/activation?registry=filed&type=avro").press("Add Tier").review()
    assert not steward.page.xpath("//button[@value='save']")
    draft = steward.press("Download").answer
    assert draft.json() == mapping({"Tier": ".notes.tier"}, ownership=".notes.owner")
    assert steward.post("/activation", registry="filed", type="AVRO", do="save").answer.status_code == 409

    write(project.root, {"filed.json": draft.content})
    assert "2 new dataset versions" in steward.open("/lineage").press("Apply now").text()
    assert in_force(server, "filed")["document"] == draft.json()
    write(project.root, {"filed.json": "{"})
    assert "filed.json: line 1" in steward.open("/lineage").text()


def test_a_registry_that_is_bare_or_empty_or_cannot_be_read(project, server, steward):
    write(project.root, {"shop/plain.json": '{"type": "object"}'})
    assert "no annotations to suggest from" in steward.open("/activation?registry=shop&type=json").text()
    assert "No Protobuf subjects yet" in steward.open("/activation?registry=shop&type=protobuf").text()
    assert "The registry cannot be read" in steward.open("/activation?registry=gone&type=avro").text()
    assert "could not be counted" in steward.review(ops__0__expression=".owner").text()
    steward.press("Save").post("/activation/apply", registry="gone")
    assert "Nothing was applied to gone" in steward.text()
    assert in_force(server, "gone")["version"] == 1


def test_a_draft_past_the_limit_is_refused(server, steward):
    rows = {f"custom_tags-{at}-{name}": f"{at}" for at in range(101) for name in ("key", "expression")}
    steward.post("/activation", registry="shop", type="AVRO", do="save", **rows)
    assert "at most 100 expressions" in steward.text()
    assert in_force(server) is None


def test_a_large_registry_is_searched_by_name_and_sampled(project, steward):
    write(project.root, {f"shop/more{at}.avsc": json.dumps(record("id")) for at in range(300)})
    steward.open(SHOP).press("Preview", subject="arcel")
    assert steward.page.xpath("//datalist/option/@value") == ["parcels"]
    assert "of 302 subjects would have issues, by a sample of" in steward.text()


def test_markup_stays_text_and_pages_hold_no_inline_code(project, steward):
    schema = record(noted("id", **{MARKUP: MARKUP}), owner=MARKUP, tags=[MARKUP], link="javascript:go()")
    write(project.root, {f"shop/{MARKUP}.avsc": json.dumps(schema)})
    typed = {"ops__3__expression": f".notes.link # </textarea>{MARKUP}", "custom_tags__0__key": MARKUP}
    pages = [steward.open(SHOP).press("Preview", **typed).page]
    pages += [
        steward.press("Next").page,
        steward.press("Next").page,
        steward.press("Save").open(DELETION).page,
    ]
    for page in pages:
        assert MARKUP in page.text_content()
        assert not page.xpath("//*[@id='planted' or @style or starts-with(@href, 'javascript')]")
        assert not page.xpath("//style | //script[not(@src)]")


@pytest.mark.parametrize(
    ("role", "registry", "status"),
    [("viewer", "shop", 403), ("shopkeeper", "gone", 403), ("admin", "ward", 404)],
)
def test_every_route_needs_the_right_and_the_tenant(server, role, registry, status):
    caller, place = Steward(server, role), {"registry": registry, "type": "AVRO"}
    assert registry not in caller.page.xpath("//h2/text()")
    for path in ("", "/delete"):
        assert caller.open(f"/activation{path}?{urlencode(place)}").answer.status_code == status
    for path in ("", "/preview", "/delete", "/apply"):
        assert caller.post(f"/activation{path}", **place, do="save").answer.status_code == status
    assert caller.post("/activation", target=f"{registry}/AVRO").answer.status_code == status
    assert in_force(server, registry) is None


def test_a_post_needs_a_session_and_its_secret(server, steward):
    order = {"registry": "shop", "type": "AVRO", "do": "save"}
    assert steward.post("/activation", **order, csrf="").answer.status_code == 403
    assert server.anonymous().post("/activation", data=order).headers["location"] == "/sign-in"
    assert in_force(server) is None
