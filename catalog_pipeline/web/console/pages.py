"""Pagination for the console's lists."""

from typing import Annotated

from fastapi import Query

from catalog_pipeline.views.models import Item, Page, page_of

PAGE_SIZE = 50

PageNumber = Annotated[int, Query(ge=1, le=1_000_000)]


def window(page: int, size: int = PAGE_SIZE) -> tuple[int, int]:
    """Return the offset and the limit of a page."""
    return (page - 1) * size, size


def cut(items: list[Item], page: int, size: int) -> Page[Item]:
    offset, limit = window(page, size)
    return page_of(items[offset : offset + limit], len(items), offset, limit)
