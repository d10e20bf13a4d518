"""MinIO, Azurite, the GCS emulator and an SFTP server.

Each of the fixtures `s3`, `azure`, `gcs` and `sftp` is an empty bucket, and `bucket` is each in turn. The
product reaches it through a `relay`, by `url` with `storage` or after `use_environment()`. `write`, `read`
and `names` go round the relay, by the vendor's own client.
"""

import asyncio
import os
import sys
import threading
import uuid
from contextlib import closing

import pytest

from catalog_pipeline_tests.servers.processes import free_port, program, running
from catalog_pipeline_tests.servers.relay import Relay
from catalog_pipeline_tests.support import write

USER, SECRET = "tester", "canary0secret0of0the0store00"  # it is valid base64 too


class Bucket:
    scheme = ""

    def __init__(self, port, monkeypatch):
        self.name, self.relay = f"b{uuid.uuid4().hex[:12]}", Relay(port)
        self.url = f"{self.scheme}://{self.name}"
        self.endpoint = f"http://127.0.0.1:{self.relay.port}"
        self._monkeypatch = monkeypatch

    def use_environment(self, secret=SECRET):
        for name, value in self.environment(secret).items():
            self._monkeypatch.setenv(name, value)

    def write(self, files):
        for name, content in files.items():
            self.put(name, content if isinstance(content, bytes) else content.encode())

    def rename(self, old, new):
        """An object store has no rename, so its clients write the bytes again."""
        self.put(new, self.read(old))
        self.delete(old)

    def copies(self, folder):
        inside = (name.removeprefix(f"{folder}/") for name in self.names() if name.startswith(f"{folder}/"))
        return sorted(name for name in inside if not name.startswith("_receipts/"))

    def close(self):
        self.relay.close()


class S3(Bucket):
    scheme = "s3"

    def __init__(self, server, monkeypatch):
        port, self.client = server
        super().__init__(port, monkeypatch)
        self.client.create_bucket(Bucket=self.name)

    def storage(self, secret=SECRET):
        return {"endpoint_url": self.endpoint, "key": USER, "secret": secret}

    def environment(self, secret):
        return {"AWS_ENDPOINT_URL": self.endpoint, "AWS_ACCESS_KEY_ID": USER, "AWS_SECRET_ACCESS_KEY": secret}

    def put(self, name, data):
        self.client.put_object(Bucket=self.name, Key=name, Body=data)

    def delete(self, name):
        self.client.delete_object(Bucket=self.name, Key=name)

    def read(self, name):
        return self.client.get_object(Bucket=self.name, Key=name)["Body"].read()

    def names(self):
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=self.name)
        return [found["Key"] for page in pages for found in page.get("Contents", ())]


class Azure(Bucket):
    scheme = "az"

    def __init__(self, server, monkeypatch):
        port, service = server
        super().__init__(port, monkeypatch)
        self.client = service.create_container(self.name)

    def storage(self, secret=SECRET):
        return {"connection_string": connection_string(self.relay.port, secret)}

    def environment(self, secret):
        return {"AZURE_STORAGE_CONNECTION_STRING": connection_string(self.relay.port, secret)}

    def put(self, name, data):
        self.client.upload_blob(name, data, overwrite=True)

    def delete(self, name):
        self.client.delete_blob(name)

    def read(self, name):
        return self.client.download_blob(name).readall()

    def names(self):
        return list(self.client.list_blob_names())


class Gcs(Bucket):
    """The emulator checks no credentials."""

    scheme = "gs"

    def __init__(self, server, monkeypatch):
        port, service = server
        super().__init__(port, monkeypatch)
        self.client = service.create_bucket(self.name)

    def storage(self, secret=SECRET):
        return {"endpoint_url": self.endpoint, "token": "anon"}  # as an emulator expects

    def environment(self, secret):
        return {"STORAGE_EMULATOR_HOST": self.endpoint}

    def put(self, name, data):
        self.client.blob(name).upload_from_string(data, "application/octet-stream")

    def delete(self, name):
        self.client.blob(name).delete()

    def read(self, name):
        return self.client.blob(name).download_as_bytes()

    def names(self):
        return [blob.name for blob in self.client.list_blobs()]


class Sftp(Bucket):
    def __init__(self, server, monkeypatch, home):
        port, root, self.host_key, self.client_key = server
        super().__init__(port, monkeypatch)
        self.folder, self.home = root / self.name, home
        self.folder.mkdir()
        self.url = self.plain_url = f"sftp://127.0.0.1:{self.relay.port}/{self.name}"
        monkeypatch.setenv("HOME", str(home))
        monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)

    def storage(self, secret=SECRET):
        return {
            "username": USER,
            "password": secret,
            "host_key": f"{self.host_key.get_algorithm()} {self.host_key.get_fingerprint()}",
        }

    def use_environment(self, secret=SECRET):
        self.trust(self.host_key)
        self.url = self.plain_url.replace("://", f"://{USER}:{secret}@")

    def trust(self, key, name=None):
        line = f"{name or f'[127.0.0.1]:{self.relay.port}'} {key.export_public_key().decode()}"
        write(self.home, {".ssh/known_hosts": line})

    def put(self, name, data):
        write(self.folder, {name: data})

    def rename(self, old, new):
        (self.folder / old).rename(self.folder / new)

    def read(self, name):
        return (self.folder / name).read_bytes()

    def names(self):
        return [path.relative_to(self.folder).as_posix() for path in self.folder.rglob("*") if path.is_file()]


def connection_string(port, secret=SECRET):
    return (
        f"DefaultEndpointsProtocol=http;AccountName={USER};AccountKey={secret};"
        f"BlobEndpoint=http://127.0.0.1:{port}/{USER};"
    )


@pytest.fixture(scope="session")
def _minio(tmp_path_factory):
    import boto3

    port, folder = free_port(), tmp_path_factory.mktemp("minio")
    command = [program("minio"), "server", "--quiet", "--address", f"127.0.0.1:{port}", folder / "data"]
    settings = {"MINIO_ROOT_USER": USER, "MINIO_ROOT_PASSWORD": SECRET, "HOME": str(folder)}
    settings |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off"}
    with running(command, port, folder / "log", env=os.environ | settings):
        session = boto3.Session(USER, SECRET, region_name="us-east-1")
        yield port, session.client("s3", endpoint_url=f"http://127.0.0.1:{port}")


@pytest.fixture(scope="session")
def _azurite(tmp_path_factory):
    from azure.storage.blob import BlobServiceClient

    port, folder = free_port(), tmp_path_factory.mktemp("azurite")
    command = [program("azurite-blob"), "--blobHost", "127.0.0.1", "--blobPort", port, "--silent"]
    command += ["--inMemoryPersistence", "--disableTelemetry", "--skipApiVersionCheck"]
    with running(command, port, folder / "log", env=os.environ | {"AZURITE_ACCOUNTS": f"{USER}:{SECRET}"}):
        yield port, BlobServiceClient.from_connection_string(connection_string(port))


@pytest.fixture(scope="session")
def _gcs_emulator(tmp_path_factory):
    from google.auth.credentials import AnonymousCredentials
    from google.cloud.storage import Client

    port, folder = free_port(), tmp_path_factory.mktemp("gcs")
    command = [
        sys.executable,
        "-m",
        "gcp_storage_emulator",
        "start",
        "-qM",
        "-H",
        "127.0.0.1",
        "--port",
        port,
    ]
    with running(command, port, folder / "log", cwd=folder):
        endpoint = {"api_endpoint": f"http://127.0.0.1:{port}"}
        yield port, Client("tests", AnonymousCredentials(), client_options=endpoint)


@pytest.fixture(scope="session")
def _sftp_server(tmp_path_factory):
    import asyncssh

    root, loop = tmp_path_factory.mktemp("sftp"), asyncio.new_event_loop()
    kinds = ("ecdsa-sha2-nistp256", "ssh-ed25519", "ssh-ed25519")
    host_key, other_host_key, client_key = map(asyncssh.generate_private_key, kinds)

    class Logins(asyncssh.SSHServer):
        def password_auth_supported(self):
            return True

        def validate_password(self, username, password):
            return (username, password) == (USER, SECRET)

    async def listen():
        return await asyncssh.create_server(
            Logins,
            "127.0.0.1",
            0,
            config=None,
            gss_host=None,
            server_host_keys=[host_key, other_host_key],
            authorized_client_keys=asyncssh.import_authorized_keys(client_key.export_public_key().decode()),
            sftp_factory=lambda channel: asyncssh.SFTPServer(channel, chroot=os.fsencode(root)),
        )

    server = loop.run_until_complete(listen())
    threading.Thread(target=loop.run_forever, daemon=True).start()
    yield server.get_port(), root, host_key, client_key
    loop.call_soon_threadsafe(server.close)


@pytest.fixture
def s3(_minio, monkeypatch):
    with closing(S3(_minio, monkeypatch)) as bucket:
        yield bucket


@pytest.fixture
def azure(_azurite, monkeypatch):
    with closing(Azure(_azurite, monkeypatch)) as bucket:
        yield bucket


@pytest.fixture
def gcs(_gcs_emulator, monkeypatch):
    with closing(Gcs(_gcs_emulator, monkeypatch)) as bucket:
        yield bucket


@pytest.fixture
def sftp(_sftp_server, monkeypatch, tmp_path_factory):
    with closing(Sftp(_sftp_server, monkeypatch, tmp_path_factory.mktemp("home"))) as bucket:
        yield bucket


@pytest.fixture(params=["s3", "azure", "gcs", "sftp"])
def bucket(request):
    return request.getfixturevalue(request.param)
