"""The `pgp` key of a source or a target. Without one, the environment names the keys."""

import os
from functools import partial
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

from catalog_pipeline.model.errors import ConfigError, safe_message
from catalog_pipeline.sources.files.encryption import (
    KEY_VARIABLE,
    PASSPHRASE_VARIABLE,
    RECIPIENT_VARIABLE,
    Recipient,
    Secret,
)
from catalog_pipeline.workspace.config.section import Section
from catalog_pipeline.workspace.config.variables import expand_variables

_ARMOUR = "-----BEGIN PGP "


def _reference(secret: str) -> str:
    if not (secret.startswith("${") and secret.endswith("}")):
        raise ValueError(
            "keep the passphrase out of this file: write ${NAME} to take it from the environment"
        )
    return secret


def _no_secret_key(key: str) -> str:
    if f"{_ARMOUR}PRIVATE" in key:
        raise ValueError("keep the key out of this file: give the path of its file, or ${NAME}")
    return key


Key = Annotated[str, AfterValidator(_no_secret_key), Field(min_length=1)]


class SourcePgp(Section):
    key: Key | None = None
    passphrase: Annotated[str, AfterValidator(_reference)] | None = None


class TargetPgp(Section):
    key: Key


def secret_of(config: SourcePgp | None, folder: Path) -> Secret:
    """Look up what a source decrypts with. The path in its `pgp.key` starts at `folder`."""
    if config is None:
        key = _read_key(os.environ.get(KEY_VARIABLE), Path(), KEY_VARIABLE)
        return Secret(key, os.environ.get(PASSPHRASE_VARIABLE, ""))
    key = _configured_key(config.key or "", folder, "the source's pgp.key")
    return Secret(key, expand_variables(config.passphrase or "", "the source's pgp.passphrase"))


def recipient_of(config: TargetPgp | None, folder: Path) -> Recipient | None:
    if config:
        return Recipient(partial(_configured_key, config.key, folder, "the target's pgp.key"))
    given = os.environ.get(RECIPIENT_VARIABLE)
    return Recipient(partial(_read_key, given, Path(), RECIPIENT_VARIABLE)) if given else None


def _configured_key(given: str, folder: Path, place: str) -> bytes:
    return _read_key(expand_variables(given, place), folder, place)


def _read_key(given: str | None, folder: Path, place: str) -> bytes:
    """Return a key that is given as armoured text, or as the path of its file."""
    if not given or _ARMOUR in given:
        return (given or "").encode()
    try:
        return (folder / Path(given).expanduser()).read_bytes()
    except OSError as error:
        raise ConfigError(f"the file that {place} names cannot be read: {safe_message(error)}") from None
