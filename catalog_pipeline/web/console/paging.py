"""Lists, a page at a time."""

from typing import Annotated

from fastapi import Query

from catalog_pipeline.workspace.browsing.shapes import Item, Page

PAGE_SIZE = 50

PageNumber = Annotated[int, Query(ge=1, le=1_000_000)]


def window(page: int, size: int = PAGE_SIZE) -> tuple[int, int]:
    """The offset and the limit."""
    return (page - 1) * size, size


def page_of(items: list[Item], total: int, offset: int, limit: int) -> Page[Item]:
    has_more = offset + limit < total
    return Page(items=items, offset=offset, limit=limit, total=total, is_total_exact=True, has_more=has_more)


def cut(items: list[Item], page: int, size: int) -> Page[Item]:
    offset, limit = window(page, size)
    return page_of(items[offset : offset + limit], len(items), offset, limit)
