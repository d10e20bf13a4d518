"""The base class and validators that the sections of `catalog.yaml` share."""

import zoneinfo
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, StringConstraints, model_validator

from catalog_pipeline.model.errors import ConfigError, check_choice

DEFAULT_TENANT = "default"

# Names of sources, targets and the like go into asset keys, partition keys and folder names.
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,39}$")]


def _timezone(name: str) -> str:
    try:
        return zoneinfo.ZoneInfo(name).key
    except (ValueError, zoneinfo.ZoneInfoNotFoundError):
        raise ValueError("give an IANA time zone, such as Europe/Berlin") from None


Timezone = Annotated[str, AfterValidator(_timezone)]


def checked(check: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Wrap a check to raise `ValueError` for `ConfigError`, so that Pydantic says which key is wrong."""

    def validate(value: Any) -> Any:
        try:
            return check(value)
        except ConfigError as error:
            raise ValueError(str(error)) from None

    return validate


class Section(BaseModel, extra="forbid", defer_build=True):
    @model_validator(mode="before")
    @classmethod
    def _name_the_choices(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            checked(lambda name: check_choice("key", name, cls.model_fields))(key)
        return {} if data is None else data
