"""Why a caller is refused."""

from catalog_pipeline.model.errors import CatalogError, ConfigError


class UnauthenticatedError(CatalogError):
    """There is no valid token."""


class ForbiddenError(CatalogError):
    """The token lacks the right, or the tenant."""


class NotFoundError(ConfigError):
    """The thing does not exist, or is another tenant's. Both cases get the same message."""


class ConflictError(ConfigError):
    """The request is sound, but the present state rules it out."""


class UnavailableError(CatalogError):
    """The server cannot serve the request now."""


class FieldError(ConfigError):
    """One part of a request is wrong."""

    def __init__(self, field: str, cause: str) -> None:
        super().__init__(f"{field}: {cause}")
        self.field, self.cause = field, cause
