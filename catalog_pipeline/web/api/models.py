"""What the routes share: texts, pages, schemas, and the base of request bodies."""

from typing import Annotated, Any

from fastapi import Depends, Query
from pydantic import BaseModel, BeforeValidator, Field, StringConstraints

from catalog_pipeline.model.schemas import Language, Schema
from catalog_pipeline.views.models import Page, page_of

# PostgreSQL stores no NUL.
Text = Annotated[str, StringConstraints(max_length=4000, pattern=r"^[^\x00]*$")]
Filled = Annotated[Text, StringConstraints(min_length=1)]
Source = Annotated[str, StringConstraints(min_length=1)]
LARGEST_NUMBER = 2**31 - 1


class Body(BaseModel, extra="forbid", strict=True):
    pass


def in_capitals(given: Any) -> Any:
    return given.upper() if isinstance(given, str) else given


# A request brings the text of all that its schema refers to, as no file or URL is opened for it.
class SchemaText(Body):
    text: Source
    references: dict[Filled, Source] = Field(default={}, description="Texts, by the name that imports them.")
    message: Filled | None = Field(default=None, description="Which message or element is the root.")

    def in_language(self, language: Language) -> Schema:
        references = {name: Schema(language, text) for name, text in self.references.items()}
        return Schema(language, self.text, references, self.message)


class TypedSchema(SchemaText):
    language: Annotated[Language, Field(strict=False), BeforeValidator(in_capitals)]


class Window:
    def __init__(
        self,
        offset: Annotated[int, Query(ge=0, le=LARGEST_NUMBER, description="How many items to skip.")] = 0,
        limit: Annotated[int, Query(ge=1, le=500)] = 50,
    ) -> None:
        self.offset, self.limit = offset, limit

    def page(self, items: list[Any], total: int) -> Page[Any]:
        return page_of(items, total, self.offset, self.limit)

    def cut(self, everything: list[Any]) -> Page[Any]:
        return self.page(everything[self.offset : self.offset + self.limit], len(everything))


Paging = Annotated[Window, Depends()]
