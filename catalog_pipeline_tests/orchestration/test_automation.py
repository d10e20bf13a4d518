import dagster as dg
import pytest

from catalog_pipeline import build_definitions
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline_tests.support import PEOPLE, copies


@pytest.fixture
def instance():
    with dg.DagsterInstance.ephemeral() as ephemeral:
        yield ephemeral


def tick(project, instance):
    definitions = build_definitions(project.file)
    context = dg.build_sensor_context(instance=instance, definitions=definitions)
    return definitions.resolve_sensor_def("partners_files_arrived").evaluate_tick(context).run_requests


def launch(project, instance, request):
    job = build_definitions(project.file).resolve_job_def("partners_discovery_and_masking")
    options = {"tags": request.tags, "asset_selection": request.asset_selection, "raise_on_error": False}
    return job.execute_in_process(instance=instance, **options).success


def test_a_schedule_runs_its_own_source(project, instance):
    own = {"path": "in", "schedule": "0 6 * * *", "timezone": "Europe/Berlin"}
    project.configure(sources={"partners": own, "other": {"path": "elsewhere"}})
    project.write({"people.csv": PEOPLE})
    definitions = build_definitions(project.file)
    [schedule] = definitions.schedules
    assert (schedule.cron_schedule, schedule.execution_timezone) == ("0 6 * * *", "Europe/Berlin")
    context = dg.build_schedule_context(instance, repository_def=definitions.get_repository_def())
    [request] = schedule.evaluate_tick(context).run_requests
    assert launch(project, instance, request)
    assert copies(project.masked) == ["people.csv"]


def test_a_source_is_in_the_job_of_no_other_sources_schedule_or_sensor(project):
    project.configure(sources={"partners": {"path": "in", "schedule": "0 6 * * *"}, "other": {"path": "in"}})
    definitions = build_definitions(project.file)
    for name, own in (
        ("partners", definitions.schedules[0]),
        ("other", definitions.resolve_sensor_def("other_files_arrived")),
    ):
        job = definitions.resolve_job_def(own.job_name)
        assert {key.path[0] for key in job.asset_layer.executable_asset_keys} == {name}


def test_a_wrong_cron_line_is_named(project):
    project.configure({"schedule": "daily"})
    with pytest.raises(ConfigError, match=r"sources\.partners\.schedule"):
        build_definitions(project.file)


def test_the_sensor_runs_for_new_and_resent_files_but_not_for_growing_ones(project, instance):
    project.configure({"settle_seconds": 30})
    project.write({"people.csv": PEOPLE})
    [request] = tick(project, instance)
    assert launch(project, instance, request)
    assert not tick(project, instance)

    (project.input / "growing.csv").write_text("id\n")
    assert not tick(project, instance)
    project.write({"people.csv": PEOPLE.replace("free", "paid")})
    assert len(tick(project, instance)) == 1


def test_a_failed_run_is_tried_again_and_then_less_often(project, instance):
    project.write_module("own", "def fail(dataset, snapshot):\n    raise OSError\n")
    project.configure(plugins=["own.fail"])
    project.write({"people.csv": PEOPLE})
    for _ in range(2):
        [request] = tick(project, instance)
        assert not launch(project, instance, request)
    assert not tick(project, instance)


def test_ten_thousand_files_are_one_small_request(project, instance):
    project.write({f"ivo@example.org_{n}.csv": "" for n in range(10_000)})
    [request] = tick(project, instance)
    assert len(str(request.tags)) < 500
    assert "ivo" not in str(request)
