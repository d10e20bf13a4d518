"""What the routes share: texts, pages, and the base of request bodies."""

from typing import Annotated, Any

from fastapi import Depends, Query
from pydantic import BaseModel, StringConstraints

from catalog_pipeline.views.models import Page, page_of

# PostgreSQL stores no NUL.
Text = Annotated[str, StringConstraints(max_length=4000, pattern=r"^[^\x00]*$")]
Filled = Annotated[Text, StringConstraints(min_length=1)]
LARGEST_NUMBER = 2**31 - 1


class Body(BaseModel, extra="forbid", strict=True):
    pass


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
