"""The stages of a discovery, when forked processes share them."""

import os
import time
from pathlib import Path

import pytest

from catalog_pipeline.crawl.platform import Platform
from catalog_pipeline.formats import helper_processes
from catalog_pipeline.model.progress import Progress
from catalog_pipeline.orchestration.stages import Stages
from catalog_pipeline.orchestration.step_outputs import StepOutputs
from catalog_pipeline.workspace.workspace import Workspace
from catalog_pipeline_tests.single_threaded import call_with_helpers


def crawl_with_a_helper_killed_while_it_stores_a_sample(config):
    lead, sampled, killed = os.getpid(), Path("sampled"), Path("killed")

    def write(place, sealed):
        if sampled.exists() and os.getpid() != lead:
            Path(place).write_bytes(sealed[:100])
            killed.touch()
            os._exit(1)
        while sampled.exists() and not killed.exists():
            time.sleep(0.01)
        Path(place).write_bytes(sealed)

    def read(place):
        return Path(place).read_bytes() if Path(place).exists() else None

    stages = Stages(Platform(Workspace(config), "partners"), StepOutputs(bytes(32), write, read), Progress())
    scans = stages.data_snapshot(None)
    sampled.touch()
    for position in range(len(stages.platform.steps)):
        scans = stages.plugin(scans, position)
    stages.commit(scans)


@pytest.mark.slow
@pytest.mark.skipif(helper_processes.PROCESSES < 2, reason="no helper is forked here")
def test_a_plugin_runs_again_on_the_same_sample_after_its_helper_is_killed(project):
    table = 'n,details\n1,"{""email"": ""ivo@example.org""}"\n'
    project.write({f"shop{letter}.csv": table for letter in "abcdefghij"})
    call_with_helpers(crawl_with_a_helper_killed_while_it_stores_a_sample, project.file)
    found = [
        [path[-1] for path, node in each.fields.items() if node.pii] for each in project.datasets().values()
    ]
    assert found == [["email"]] * 10
