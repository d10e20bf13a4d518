"""The checks of a copy tell how many values each mechanism replaced."""

import dagster as dg

from catalog_pipeline import build_definitions

NAMES = ("Oyelaran", "Raghunathan", "Brandvold", "Quiambao", "Thorsby")
MEMBERS = "last_name,photo\n" + "".join(f"{name},img/{name.lower()}.png\n" for name in NAMES)


def test_known_values_are_counted_and_fail_no_check(project, key):
    project.run({"members.csv": MEMBERS})
    copy = dg.AssetKey(["partners", "main", "test", "members_csv_masked"])
    job = dg.define_asset_job("checks", dg.AssetSelection.checks_for_assets(copy))
    definitions = dg.Definitions.merge(build_definitions(project.file), dg.Definitions(jobs=[job]))
    result = definitions.resolve_job_def("checks").execute_in_process()
    checks = {each.check_name: each for each in result.get_asset_check_evaluations()}

    def counts(name):
        return {
            key: entry.value for key, entry in checks[name].metadata.items() if key.startswith("replaced/")
        }

    assert all(each.passed for each in checks.values())
    assert counts("copies_verified") == {"replaced/field": 5, "replaced/known": 5}
    assert (
        checks["copies_verified"].description == "Values replaced: 5 in personal fields, 5 with known values."
    )
    assert counts("no_stray_values") == {"replaced/known": 5}
    assert checks["no_stray_values"].metadata["result"].text.endswith("with known values, now masked: photo")
