"""Chooses the volume for a remote bucket or server."""

from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING

from catalog_pipeline.model.errors import missing_extra
from catalog_pipeline.sources.files.sites import STORES, Site
from catalog_pipeline.sources.files.urls import WEB

if TYPE_CHECKING:
    from catalog_pipeline.sources.files.volumes.base import Volume
    from catalog_pipeline.sources.files.volumes.stores import StoreVolume


class ReachableSite(Site):
    """A site with the volume that reaches it, which is made on first use."""

    @cached_property
    def volume(self) -> "Volume":
        if self.kind in STORES:
            return self.store
        if self.kind in WEB:
            from catalog_pipeline.sources.files.http.volume import HttpVolume

            return HttpVolume(self.text, self.settings.http() if self.settings.http else None)
        from catalog_pipeline.sources.files.volumes.other import OtherVolume

        return OtherVolume(self)

    @cached_property
    def store(self) -> "StoreVolume":
        """Return the site's volume, which must be writable."""
        self.check_writable()
        extra, name = STORES[self.kind]
        try:
            module = import_module(f"catalog_pipeline.sources.files.volumes.{extra}")
        except ImportError:
            raise missing_extra(f"{self.url.scheme}://", extra) from None
        volume: StoreVolume = getattr(module, name)(self)
        return volume
