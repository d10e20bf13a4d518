"""Azure Blob Storage, with or without a hierarchical namespace."""

import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

from adlfs import AzureBlobFileSystem
from azure.core import exceptions
from azure.storage.blob import BlobBlock

from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.sources.files.volumes import objects, remote
from catalog_pipeline.sources.files.volumes.base import Entry
from catalog_pipeline.sources.files.volumes.objects import ObjectVolume, Page

_ONCE: dict[str, Any] = {"retry_total": 0}  # the SDK's own retries take a minute and a half
_MOST_BLOCKS = 50_000
_CAUSES = {
    "ContainerNotFound": objects.NO_BUCKET,
    "InvalidResourceName": objects.NO_BUCKET,
    "BlobArchived": "the blob is archived: rehydrate it first",
}


class AzureVolume(ObjectVolume):
    def _options_in_url(self) -> dict[str, Any]:
        url = self.site.url
        options = {"sas_token": url.query} if url.query else {}
        if url.container:
            options |= {"account_name": url.host.partition(".")[0]}
            options |= {"account_host": url.host.replace(".dfs.", ".blob.")} if "." in url.host else {}
        elif url.user:
            options |= {"account_name": url.user, "account_key": url.password or ""}
        return options

    def _connect(self) -> Any:
        options = self._options
        fs = AzureBlobFileSystem(**options | remote.UNCACHED)
        # adlfs lets the environment's connection string outrank the account that it is given.
        if fs.connection_string and options.get("account_name") not in (None, fs.service_client.account_name):
            raise ConfigError(f"{self.site}: the connection string is for another account than the one named")
        return fs

    def _cause(self, error: Exception) -> str | None:
        if isinstance(error, exceptions.HttpResponseError) and (error.status_code or 0) >= 300:
            return _CAUSES.get(getattr(error, "error_code", "")) or objects.cause_of_status(error.status_code)
        if isinstance(error, exceptions.ClientAuthenticationError):
            return remote.NO_CREDENTIALS
        if type(error).__name__ == "AzureSigningError":  # a key that is not base64
            return remote.DENIED
        is_cut = isinstance(error, exceptions.ServiceRequestError | exceptions.ServiceResponseError)
        return objects.cause_in_network(error) or (remote.AWAY if is_cut else None)

    async def _head(self, fs: Any, key: str) -> Entry:
        return _entry(await self._blob(fs, key).get_blob_properties(**_ONCE))

    async def _page(self, fs: Any, prefix: str, token: str | None, most: int) -> Page:
        blobs = self._container(fs).list_blobs(prefix or None, ["metadata"], results_per_page=most, **_ONCE)
        pages = blobs.by_page(token)
        return [_entry(blob) async for blob in await anext(pages)], pages.continuation_token

    async def _get(self, fs: Any, key: str, start: int | None, size: int | None) -> bytes:
        download = await self._blob(fs, key).download_blob(start, size, decompress=False, **_ONCE)
        return bytes(await download.readall())

    async def _upload(self, fs: Any, file: Path, key: str, on_part: Callable[[], None]) -> None:
        """Upload a file. Its blocks are no part of the blob until their list is committed."""
        blob, size = self._blob(fs, key), file.stat().st_size
        if size <= objects.PART_BYTES:
            await blob.upload_blob(file.read_bytes(), overwrite=True, **_ONCE)
            return
        blocks: list[BlobBlock] = []
        upload = uuid.uuid4().hex  # so that another one to the same blob cannot mix its blocks in
        with file.open("rb") as stream:
            while part := stream.read(max(objects.PART_BYTES, size // _MOST_BLOCKS + 1)):
                blocks.append(BlobBlock(f"{upload}{len(blocks):06}"))
                await blob.stage_block(blocks[-1].id, part, **_ONCE)
                on_part()
        await blob.commit_block_list(blocks, **_ONCE)

    async def _delete(self, fs: Any, key: str) -> None:
        await self._blob(fs, key).delete_blob(**_ONCE)

    def remove_folder(self, path: str) -> None:
        """Remove an empty folder, which exists as a blob only with a hierarchical namespace."""
        if self.stat(path).kind == "folder":
            self.remove(path)

    def _container(self, fs: Any) -> Any:
        return fs.service_client.get_container_client(self.site.url.container or self.site.url.host)

    def _blob(self, fs: Any, key: str) -> Any:
        return self._container(fs).get_blob_client(key)


def _entry(blob: Any) -> Entry:
    marks = {name.lower(): value for name, value in (blob.metadata or {}).items()}
    if "true" in (marks.get("hdi_isfolder"), marks.get("is_directory")):
        return Entry(blob.name, "folder")
    # Writing to an append blob or a page blob leaves its MD5 as it was.
    md5 = blob.content_settings.content_md5 if blob.blob_type == "BlockBlob" else None
    stamp = f"""{blob.size}:{blob.etag.strip('"')}"""
    return Entry(blob.name, "file", blob.size, blob.last_modified.timestamp(), stamp, md5 and md5.hex())
