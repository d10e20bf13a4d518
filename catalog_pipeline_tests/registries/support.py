"""Schemas and a stand-in for the catalog, for the tests of registries."""

from catalog_pipeline.lineage.registries import open_registry


def record(name, *fields, **types):
    types = {**dict.fromkeys(fields, "string"), **types}
    return {"type": "record", "name": name, "fields": [{"name": key, "type": types[key]} for key in types]}


def opened(project, **config):
    project.configure(registries={"main": config})
    return open_registry(project.workspace, "main")


def client(project, server, **config):
    return opened(project, **{"type": "confluent", "url": server.url, "retries": 0, **config})


class Follower:
    """Keeps what a registry reports, as the catalog does."""

    def __init__(self, registry):
        self.registry, self.subjects = registry, {}

    @property
    def known(self):
        return {name: subject.stamp for name, subject in self.subjects.items()}

    def poll(self, turn=0):
        """The names that changed, and those that were removed."""
        expected = self.registry.has_changed(self.known, turn)
        found = self.registry.poll(self.known, turn)
        assert expected == bool(found.changed or found.removed)
        self.subjects |= {subject.name: subject for subject in found.changed}
        for name in found.removed:
            del self.subjects[name]
        return sorted(subject.name for subject in found.changed), sorted(found.removed)
