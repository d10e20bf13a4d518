"""The secret that every mask depends on."""

import hmac

from catalog_pipeline.model.errors import ConfigError

MIN_LENGTH = 32


class MaskKey:
    def __init__(self, secret: str) -> None:
        if len(secret) < MIN_LENGTH:
            raise ConfigError(
                f"a masking key needs {MIN_LENGTH} or more characters; `openssl rand -hex 32` makes one"
            )
        self._secret = secret.encode(errors="surrogateescape")
        self.id = self.derive("key id").hex()[:12]

    def derive(self, purpose: str) -> bytes:
        """Return a 32-byte key for one purpose, which reveals neither the secret nor any other key."""
        return hmac.digest(self._secret, f"catalog-pipeline/{purpose}".encode(), "sha256")

    def __repr__(self) -> str:
        return f"MaskKey(id={self.id!r})"
