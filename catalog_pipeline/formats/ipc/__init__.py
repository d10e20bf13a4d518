"""Arrow IPC, as a file (which is also Feather) or as a stream."""

from catalog_pipeline.formats.format import Format

IPC = Format(
    "arrow",
    [".arrow", ".arrows", ".feather", ".ipc"],
    reader=f"{__name__}.reader:IpcReader",
    codec=f"{__name__}.codec:IpcCodec",
    in_matrix=False,
)
