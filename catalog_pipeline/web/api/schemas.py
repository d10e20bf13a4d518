"""A schema in a request. It brings the text of all that it refers to, as no file or URL is opened for it."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, StringConstraints

from catalog_pipeline.model.schemas import Language, Schema
from catalog_pipeline.web.api.models import Body, Filled

Source = Annotated[str, StringConstraints(min_length=1)]


def in_capitals(given: Any) -> Any:
    return given.upper() if isinstance(given, str) else given


class SchemaText(Body):
    text: Source
    references: dict[Filled, Source] = Field(default={}, description="Texts, by the name that imports them.")
    message: Filled | None = Field(default=None, description="Which message or element is the root.")

    def in_language(self, language: Language) -> Schema:
        references = {name: Schema(language, text) for name, text in self.references.items()}
        return Schema(language, self.text, references, self.message)


class TypedSchema(SchemaText):
    language: Annotated[Language, Field(strict=False), BeforeValidator(in_capitals)]
