from sqlalchemy import delete, select

from catalog_pipeline.store import inserts
from catalog_pipeline.store.catalog import Store
from catalog_pipeline.store.index_tables import field_entries

TEXTS = ["plain", "", "é😀", "a\0b", "\udce9", "\ufdd00000", "%s ? {} :x", "'\"\\\n", "null"]


def test_any_number_of_rows_comes_back_as_it_was_given(store_place, monkeypatch):
    monkeypatch.setattr(inserts, "_POSTGRESQL_ROWS", 55)  # as many as one of SQLite's statements takes
    store = Store(store_place)
    for count in (0, 1, 54, 55, 56, 110, 123):
        rows = [
            ("key", at, text, "", "kinds", at % 2 == 0, False, 1 / (at + 1) ** 9, text if at % 4 else None)
            for at, text in zip(range(count), TEXTS * count, strict=False)
        ]
        with store.changing("test", "test") as catalog:
            catalog.connection.execute(delete(field_entries))
            inserts.insert_all(catalog.connection, field_entries, rows)
            inserts.insert_all(catalog.connection, field_entries, rows[::3], inserts.SKIP_KNOWN)
            assert catalog.connection.execute(select(field_entries).order_by("position")).all() == rows
