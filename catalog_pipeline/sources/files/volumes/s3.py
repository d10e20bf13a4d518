"""Amazon S3, and stores that speak its protocol."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from botocore import exceptions
from fsspec.callbacks import Callback
from s3fs import S3FileSystem

from catalog_pipeline.sources.files.volumes import objects, remote
from catalog_pipeline.sources.files.volumes.base import Entry
from catalog_pipeline.sources.files.volumes.objects import ObjectVolume, Page

_MOST_PARTS = 10_000
_CAUSES = {
    "NoSuchBucket": objects.NO_BUCKET,
    "InvalidBucketName": objects.NO_BUCKET,
    "ExpiredToken": "the credentials have expired",
    "InvalidToken": remote.DENIED,
    "RequestTimeTooSkewed": "this machine's clock is too far from the store's",
    "RequestTimeout": remote.BUSY,
    "InvalidObjectState": "the object is archived: restore it first",
    "AuthorizationHeaderMalformed": "the region or the credentials are wrong",
}


class S3Volume(ObjectVolume):
    def _options_in_url(self) -> dict[str, Any]:
        url = self.site.url
        return {"key": url.user, "secret": url.password} if url.user else {}

    def _connect(self) -> Any:
        self._refuse_query()
        config = {
            "retries": {"total_max_attempts": 1},
            "read_timeout": self._timeout,
            "max_pool_connections": 32,
            **self._options.get("config_kwargs", {}),
        }
        fs = S3FileSystem(**self._options | remote.UNCACHED | {"config_kwargs": config})
        fs.retries = 1
        fs.connect()  # so that an unknown option shows now
        return fs

    def _cause(self, error: Exception) -> str | None:
        if isinstance(answer := error.__cause__ or error, exceptions.ClientError):
            status = answer.response.get("ResponseMetadata", {}).get("HTTPStatusCode")
            return _CAUSES.get(answer.response["Error"].get("Code")) or objects.cause_of_status(status)
        if isinstance(error, exceptions.NoCredentialsError | exceptions.PartialCredentialsError):
            return remote.NO_CREDENTIALS
        if isinstance(error, exceptions.ProfileNotFound):
            return "there is no such AWS profile"
        is_cut = isinstance(error, exceptions.HTTPClientError | exceptions.IncompleteReadError)
        return objects.cause_in_network(error) or (remote.AWAY if is_cut else None)

    async def _head(self, fs: Any, key: str) -> Entry:
        found = await self._call(fs, "head_object", Key=key)
        return _entry(key, found["ContentLength"], found)

    async def _page(self, fs: Any, prefix: str, token: str | None, most: int) -> Page:
        place = {"ContinuationToken": token} if token else {}
        page = await self._call(fs, "list_objects_v2", Prefix=prefix, MaxKeys=most, **place)
        entries = [_entry(found["Key"], found["Size"], found) for found in page.get("Contents", ())]
        return entries, page["NextContinuationToken"] if page.get("IsTruncated") else None

    async def _get(self, fs: Any, key: str, start: int | None, size: int | None) -> bytes:
        part = {"Range": f"bytes={start}-{start + size - 1}"} if start is not None and size else {}
        body = (await self._call(fs, "get_object", Key=key, **part))["Body"]
        try:
            return bytes(await body.read())
        finally:
            body.close()

    async def _upload(self, fs: Any, file: Path, key: str, on_part: Callable[[], None]) -> None:
        await fs._put_file(
            str(file),
            f"{self.site.url.host}/{key}",
            callback=Callback(hooks={"part": lambda *_, **__: on_part()}),
            chunksize=max(objects.PART_BYTES, file.stat().st_size // _MOST_PARTS + 1),
            max_concurrency=objects.PARTS_AT_ONCE,
        )

    async def _delete(self, fs: Any, key: str) -> None:
        await self._call(fs, "delete_object", Key=key)

    async def _call(self, fs: Any, method: str, **arguments: Any) -> Any:
        return await fs._call_s3(method, Bucket=self.site.url.host, **fs.req_kw, **arguments)


def _entry(key: str, size: int, found: dict[str, Any]) -> Entry:
    """The time is not in the stamp: a listing gives it more exactly than a HEAD does."""
    tag = found["ETag"].strip('"')
    return Entry(key, "file", size, found["LastModified"].timestamp(), f"{size}:{tag}", tag)
