"""`pipelines` in `catalog.yaml`."""

from catalog_pipeline.workspace.config.section import Section


class PipelineConfig(Section):
    pass
