"""`access` in `catalog.yaml`."""

from catalog_pipeline.workspace.config.section import Section


class AccessConfig(Section):
    pass
