"""The queue of batches in Redis, and the state of each batch."""

from contextlib import suppress
from urllib.parse import urlsplit

from celery import Celery
from kombu.exceptions import OperationalError
from redis import AuthenticationError, RedisError

from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.model.serial import Json

TASK, QUEUE = "catalog_pipeline.batch", "catalog_pipeline"
WAITING, STARTED, DONE = "PENDING", "STARTED", "SUCCESS"
OUTAGES = (RedisError, OperationalError, OSError)

_SECONDS = 10
_SETTINGS = {
    # A task is acknowledged as it starts. Acknowledged late, a killed worker's would come back only after
    # Redis's visibility timeout, and so would every healthy one that takes longer. The run watches instead.
    "task_acks_late": False,
    "worker_disable_prefetch": True,  # what no process works on stays in the queue, for any worker
    "worker_cancel_long_running_tasks_on_connection_loss": True,  # none is; unset, Celery warns
    "task_ignore_result": True,  # a worker stores it itself, before it lets go of the task
    "broker_connection_max_retries": None,
    "broker_transport_options": {"max_retries": 1, "socket_connect_timeout": _SECONDS},
    "redis_socket_connect_timeout": _SECONDS,
    "redis_socket_timeout": _SECONDS,
    "worker_redirect_stdouts": False,
}


class Broker:
    def __init__(self, url: str) -> None:
        self.name = f"Redis at {urlsplit(url).hostname}:{urlsplit(url).port or 6379}"
        self.app = Celery(QUEUE, broker=url, backend=url, set_as_current=False)
        self.app.conf.update(_SETTINGS)

    def check(self) -> None:
        try:
            self.app.backend.client.ping()
        except AuthenticationError:
            raise ConfigError(f"execution.broker: {self.name} refuses the user or password") from None
        except OUTAGES:
            raise ConfigError(f"execution.broker: {self.name} cannot be reached") from None
        except ValueError:
            raise ConfigError(
                "execution.broker: the URL has a wrong option, or lacks `ssl_cert_reqs`"
            ) from None

    def send(self, id: str, order: Json) -> None:
        self.app.backend.forget(id)
        self.app.send_task(TASK, [order], task_id=id, queue=QUEUE, ignore_result=True)

    def state(self, id: str) -> tuple[str, Json | None]:
        found = self.app.backend.get_task_meta(id, cache=False)
        return found["status"], found["result"]

    def note(self, id: str, state: str, result: Json | None = None) -> None:
        self.app.backend.store_result(id, result, state)

    def is_queue_empty(self) -> bool:
        with self.app.connection_for_write() as connection:
            return not connection.default_channel.queue_declare(QUEUE).message_count

    def has_worker(self) -> bool:
        """Tell whether any worker answers, as a busy one does too."""
        with suppress(*OUTAGES):
            return bool(self.app.control.ping(timeout=2, limit=1))
        return False
