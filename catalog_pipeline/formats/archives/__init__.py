"""Zip and tar archives."""

from catalog_pipeline.formats.format import Format

ZIP = Format(
    "zip",
    [".zip"],
    container=f"{__name__}.zip:ZipArchive",
    media_types={"zip": ".zip"},
    is_archive=True,
    in_matrix=False,
)
TAR = Format(
    "tar",
    [".tar"],
    container=f"{__name__}.tar:TarArchive",
    media_types={"tar": ".tar"},
    is_archive=True,
    in_matrix=False,
)
