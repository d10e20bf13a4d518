"""A source's `http` section, and the keys for reaching a server, which a registry has too."""

from datetime import date
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Self
from urllib.parse import unquote, urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, model_validator

from catalog_pipeline.model.errors import ConfigError, check_choice
from catalog_pipeline.model.paths import parse_path
from catalog_pipeline.sources.files.http.settings import MAX_PAGES, Access, Endpoint, HttpSettings, Paging
from catalog_pipeline.workspace.config.section import Name, Section, checked
from catalog_pipeline.workspace.config.variables import expand_variables

_NEEDS = {"username": "password", "password": "username", "key_file": "cert_file"}
_PLACES = ("next", "last_record", "more", "total", "total_pages")
# Beside `type` and `max_pages`.
_PAGING_KEYS = {
    "link": (),
    "next_url": ("next", "more"),
    "cursor": ("param", "next", "last_record", "more"),
    "page": ("param", "start", "more", "total", "total_pages"),
    "offset": ("param", "start", "more", "total"),
    "none": (),
}


def _one_line(text: str) -> str:
    if not (text.strip() and text.isascii() and text.strip().isprintable()):
        raise ValueError("give one line of ASCII text")
    return text.strip()


def _as_text(value: Any) -> Any:
    """Return a YAML number, boolean or date as text, and any other value unchanged."""
    if isinstance(value, date):
        return value.isoformat()
    return str(value).lower() if isinstance(value, int | float) else value


def _place(path: str) -> str:
    parse_path(path)
    return path


def _by_name(files: Any) -> Any:
    if not isinstance(files, list):
        return files
    named = {_name_of(str(url)): url for url in files}
    if any("${" in name for name in named):
        raise ValueError("a file's name cannot come from a variable: give a mapping from names to URLs")
    if len(named) < len(files):
        raise ValueError("two files have the same name: give a mapping from names to URLs")
    return named


def _name_of(url: str) -> str:
    try:
        parts = urlsplit(url)
    except ValueError:  # its text may quote a password
        raise ValueError("give paths or URLs") from None
    return unquote(parts.path.rpartition("/")[2] if parts.netloc else parts.path.lstrip("/"))


def _inside(files: dict[str, SecretStr]) -> dict[str, SecretStr]:
    paths = {PurePosixPath(name): url for name, url in files.items()}
    if any(path.is_absolute() or not path.name or ".." in path.parts for path in paths):
        raise ValueError("a file's name is a relative path without '..'")
    return {str(path): url for path, url in paths.items()}


Secret = Annotated[SecretStr, BeforeValidator(_as_text)]
HeaderValue = Annotated[Secret, AfterValidator(lambda text: SecretStr(_one_line(text.get_secret_value())))]
Place = Annotated[str, AfterValidator(checked(_place))]


class AccessKeys(Section):
    username: str | None = None
    password: SecretStr | None = None
    token: HeaderValue | None = None
    headers: dict[str, HeaderValue] = {}
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None
    timeout_seconds: float = Field(default=Access.timeout, gt=0, le=600)
    retries: int = Field(default=Access.retries, ge=0, le=10)
    concurrency: int = Field(default=Access.concurrency, ge=1, le=64)

    def access(self, place: str, folder: Path) -> Access:
        """Resolve the secrets and files. `place` names this section in errors; paths start at `folder`."""
        headers = {name: _header(value, f"{place}.headers") for name, value in self.headers.items()}
        if self.token:
            headers["Authorization"] = "Bearer " + _header(self.token, f"{place}.token")
        password = "" if self.password is None else _reveal(self.password, f"{place}.password")
        files = {}
        for key in ("ca_file", "cert_file", "key_file"):
            if given := getattr(self, key):
                files[key] = folder / Path(given).expanduser()
                if not files[key].is_file():
                    raise ConfigError(f"{place}.{key}: there is no such file")
        return Access(
            login=(self.username, password) if self.username else None,
            headers=headers,
            timeout=self.timeout_seconds,
            retries=self.retries,
            concurrency=self.concurrency,
            **{key: str(path) for key, path in files.items()},
        )

    def _check_credentials(self) -> None:
        for key, needed in _NEEDS.items():
            if getattr(self, key) is not None and getattr(self, needed) is None:
                raise ValueError(f"'{key}' needs '{needed}'")
        if self.token and self.username:
            raise ValueError("give 'token' or 'username', not both")


class PagingConfig(Section):
    type: Annotated[str, AfterValidator(checked(lambda name: check_choice("type", name, _PAGING_KEYS)))]
    param: str | None = None
    start: int | None = Field(default=None, ge=0)
    next: Place | None = None
    last_record: Place | None = None
    more: Place | None = None
    total: Place | None = None
    total_pages: Place | None = None
    max_pages: int = Field(default=MAX_PAGES, ge=1)

    @model_validator(mode="after")
    def _suit_the_type(self) -> Self:
        allowed = (*_PAGING_KEYS[self.type], "max_pages")
        if foreign := sorted(self.model_fields_set - {"type", *allowed}):
            raise ValueError(f"{self.type} paging has no key '{foreign[0]}'; it has: {', '.join(allowed)}")
        if self.type == "next_url" and not self.next:
            raise ValueError("give 'next': where in a page the next one's URL is")
        if self.type == "cursor" and bool(self.next) == bool(self.last_record):
            raise ValueError("give 'next' or 'last_record': where in a page or its last record the cursor is")
        return self

    def settings(self) -> Paging:
        start = int(self.type == "page") if self.start is None else self.start
        places = {key: parse_path(getattr(self, key)) for key in _PLACES if getattr(self, key)}
        return Paging(self.type, self.param or self.type, start, max_pages=self.max_pages, **places)


class EndpointConfig(Section):
    path: SecretStr | None = None
    params: dict[str, Secret] = {}
    records: Place | None = None
    paging: Annotated[
        PagingConfig | None, BeforeValidator(lambda spec: {"type": spec} if isinstance(spec, str) else spec)
    ] = None

    def settings(self, name: str, place: str) -> Endpoint:
        return Endpoint(
            name if self.path is None else _reveal(self.path, f"{place}.path"),
            _reveal_all(self.params, f"{place}.params"),
            None if self.records is None else parse_path(self.records),
            self.paging.settings() if self.paging else Paging(),
        )


class HttpConfig(AccessKeys):
    params: dict[str, Secret] = {}
    files: Annotated[dict[str, SecretStr], BeforeValidator(_by_name), AfterValidator(_inside)] = {}
    endpoints: dict[Name, EndpointConfig] = {}

    @model_validator(mode="after")
    def _check(self) -> Self:
        self._check_credentials()
        if self.files and self.endpoints:
            raise ValueError("give 'files' or 'endpoints', not both")
        if len({name.casefold() for name in self.endpoints}) < len(self.endpoints):
            raise ValueError("two endpoints' names differ only in letter case")
        return self

    def settings(self, place: str, folder: Path = Path()) -> HttpSettings:
        """Resolve the secrets and endpoints. `place` names the section in errors; paths start at `folder`."""
        return HttpSettings(
            self.access(place, folder),
            _reveal_all(self.params, f"{place}.params"),
            _reveal_all(self.files, f"{place}.files"),
            {name: each.settings(name, f"{place}.endpoints.{name}") for name, each in self.endpoints.items()},
        )


def _reveal(secret: SecretStr, place: str) -> str:
    return expand_variables(secret.get_secret_value(), place)


def _reveal_all(secrets: dict[str, SecretStr], place: str) -> dict[str, str]:
    return {name: _reveal(secret, place) for name, secret in secrets.items()}


def _header(secret: SecretStr, place: str) -> str:
    try:
        return _one_line(_reveal(secret, place))
    except ValueError as error:
        raise ConfigError(f"{place}: {error}") from None
