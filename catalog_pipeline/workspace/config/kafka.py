"""The `kafka` section of `catalog.yaml`."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr

from catalog_pipeline.workspace.config.http import Secret
from catalog_pipeline.workspace.config.section import Section

_SERVER = re.compile(r"(\[[0-9A-Fa-f:.]+\]|[\w.-]+):[0-9]{1,5}")
_TOPIC = re.compile(r"[A-Za-z0-9._-]{1,249}")
# What is promised of offsets, deliveries and logs rests on these.
_OWN_OPTIONS = re.compile(
    r"bootstrap\.servers|metadata\.broker\.list|(enable\.)?auto\.(commit|offset)\..*|enable\.auto\.commit"
    r"|allow\.auto\.create\.topics|enable\.partition\.eof|(request\.required\.)?acks|transactional\.id"
    r"|delivery\.report\.only\.error|debug|log_level"
)


def _servers(given: Any) -> Any:
    servers = given.split(",") if isinstance(given, str) else given
    if not (
        isinstance(servers, list) and servers and all(_SERVER.fullmatch(str(s).strip()) for s in servers)
    ):
        raise ValueError("give HOST:PORT, or a list of them")
    return [server.strip() for server in servers]


def _options(options: dict[str, SecretStr]) -> dict[str, SecretStr]:
    if own := next(filter(_OWN_OPTIONS.fullmatch, options), None):
        raise ValueError(f"'{own}' cannot be changed")
    return options


def check_topic(name: str) -> str:
    if not _TOPIC.fullmatch(name):
        raise ValueError("a Kafka topic's name has up to 249 letters, digits, '.', '_' and '-'")
    return name


class ClusterConfig(Section):
    servers: Annotated[list[str], BeforeValidator(_servers)]
    registry: str | None = None
    timeout_seconds: float = Field(default=10, ge=1, le=600)
    # librdkafka's. Any of them may be a secret.
    options: Annotated[dict[str, Secret], AfterValidator(_options)] = {}

    @property
    def url(self) -> str:
        """Return the cluster's name in OpenLineage."""
        return f"kafka://{self.servers[0]}"
