import pytest

from catalog_pipeline.detect import CustomClassification, Detector
from catalog_pipeline.masks import Masker
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline_tests.detect.tables import EMAILS, alone
from catalog_pipeline_tests.masks.masking import KEY, mask

DETECTOR = Detector(
    [
        CustomClassification("BADGE", name_pattern="^badge", value_pattern=r"B-\d{4}"),
        CustomClassification("UNION", words=("Ver.di", "IG Metall")),
        CustomClassification("SHARED_INBOX", name_pattern=r"^support\.email$"),
    ]
)


@pytest.mark.parametrize(
    ("path", "values", "expected"),
    [
        ("staff.BadgeNo", [], "BADGE"),
        ("x9", ["B-1001", "B-1002", "lost"], "BADGE"),
        ("x9", ["B-10011"], None),
        ("x9", ["ig metall"], "UNION"),
        ("support.email", EMAILS, "SHARED_INBOX"),
        ("email", EMAILS, "EMAIL"),
    ],
)
def test_a_users_rule_matches_by_name_or_value_and_goes_first(path, values, expected):
    assert alone(path, values, detector=DETECTOR) == expected


def test_scrub_finds_a_users_values():
    masker = Masker(KEY, find_spans=DETECTOR.scrub_spans)
    results = mask(
        ["B-1001, not AB-1002, of ver.di"], rule={"method": "scrub", "labels": True}, masker=masker
    )
    assert results == ["[BADGE], not [CODE], of [UNION]"]


@pytest.mark.parametrize("keys", [{"name_pattern": "("}, {"value_pattern": "["}, {}])
def test_a_bad_rule_is_refused_by_name(keys):
    with pytest.raises(ConfigError, match="BADGE"):
        Detector([CustomClassification("BADGE", **keys)])
