"""Amazon S3, and stores that speak its protocol."""

import asyncio
import mimetypes
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from botocore import exceptions
from s3fs import S3FileSystem

from catalog_pipeline.sources.files.volumes import objects, remote
from catalog_pipeline.sources.files.volumes.base import Entry
from catalog_pipeline.sources.files.volumes.objects import ObjectVolume, Page

_MOST_PARTS = 10_000
_PARTS_AT_ONCE = 4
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
        fs.connect()  # so that an unknown option shows now
        return fs

    def _cause(self, error: Exception) -> str | None:
        if isinstance(error, exceptions.ClientError):
            status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode")
            return _CAUSES.get(error.response["Error"].get("Code")) or objects.cause_of_status(status)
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
        page = await self._call(fs, "list_objects_v2", Prefix=prefix, MaxKeys=most, ContinuationToken=token)
        entries = [_entry(found["Key"], found["Size"], found) for found in page.get("Contents", ())]
        return entries, page["NextContinuationToken"] if page.get("IsTruncated") else None

    async def _get(self, fs: Any, key: str, start: int | None, size: int | None) -> bytes:
        body = (await self._call(fs, "get_object", Key=key, **objects.range_header(start, size)))["Body"]
        try:
            return bytes(await body.read())
        finally:
            body.close()

    async def _upload(self, fs: Any, file: Path, key: str, on_part: Callable[[], None]) -> None:
        """Upload a file. The parts of a large one make no object until the upload is completed."""
        call, size = partial(self._call, fs, Key=key), file.stat().st_size
        kind = {"ContentType": media_type} if (media_type := mimetypes.guess_type(file)[0]) else {}
        if size < 2 * objects.PART_BYTES:
            await call("put_object", Body=file.read_bytes(), **kind)
            return
        call = partial(call, UploadId=(await call("create_multipart_upload", **kind))["UploadId"])

        async def send(number: int, part: bytes) -> dict[str, Any]:
            sent = await call("upload_part", PartNumber=number, Body=part)
            on_part()
            return {"PartNumber": number, "ETag": sent["ETag"]}

        try:
            with file.open("rb") as stream:
                read = partial(stream.read, max(objects.PART_BYTES, size // _MOST_PARTS + 1))
                parts, done = enumerate(iter(read, b""), 1), []
                while batch := [send(*part) for part in islice(parts, _PARTS_AT_ONCE)]:
                    done += await asyncio.gather(*batch)
            await call("complete_multipart_upload", MultipartUpload={"Parts": done})
        except Exception:
            await call("abort_multipart_upload")
            raise

    async def _delete(self, fs: Any, key: str) -> None:
        await self._call(fs, "delete_object", Key=key)

    async def _call(self, fs: Any, method: str, **arguments: Any) -> Any:
        """Call the SDK's client, with those of the user's extra arguments that the operation takes."""
        await fs.set_session()
        client = await fs.get_s3(self.site.url.host)
        operation = client.meta.service_model.operation_model(client.meta.method_to_api_mapping[method])
        given = {**fs.s3_additional_kwargs, **fs.req_kw, "Bucket": self.site.url.host, **arguments}
        taken = {name: given[name] for name in operation.input_shape.members if given.get(name) is not None}
        return await getattr(client, method)(**taken)


def _entry(key: str, size: int, found: dict[str, Any]) -> Entry:
    """Return an object's entry. Its stamp has no time, as a listing and a HEAD round that differently."""
    tag = found["ETag"].strip('"')
    return Entry(key, "file", size, found["LastModified"].timestamp(), f"{size}:{tag}", tag)
