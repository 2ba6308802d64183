"""Tells a file's format from its content, never from its name. Arrow is imported only for tables."""

import re

from geosim.streams.files import documents
from geosim.streams.files.content import Content
from geosim.streams.files.format import Format
from geosim.streams.files.json_events import JsonEvents
from geosim.streams.files.layout import Layout
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.reading.framing import BOM

_TYPED_TABLE = re.compile(rb"PAR1|ORC[\0-\x1f]|ARROW1\0|\xff\xff\xff\xff")
_NOT_READ = {
    rb"Obj\x01": "is an Avro file; convert it to Parquet or JSON Lines",
    rb".{257}ustar": "is a tar archive; unpack it, and load the folder",
    rb"SQLite format 3\0|.{8}DUCK": "is a database; export its table as Parquet or CSV",
    rb"SEQ[\x04-\x06]|RCF\x01": "is a Hadoop sequence or RC file; export its table as Parquet or ORC",
    rb"\x80[\x02-\x05]": "is a Python pickle; save its data frame as Parquet",
    rb"PARE": "is an encrypted Parquet file; decrypt it",
    rb"-----BEGIN PGP|\x85[\x01\x02].\x03": "is encrypted with PGP; decrypt it",
    rb"7z\xbc\xaf|Rar!\x1a": "is a 7z or RAR archive; unpack it",
    rb"\s*<(\?xml|!(?i:doctype)|(?i:html))": "is XML or HTML, perhaps a failed download; events are JSON or tables",
}


def open_format(content: Content, layout: Layout) -> Format:
    head = content.head.removeprefix(BOM)
    for signature, complaint in _NOT_READ.items():
        if re.match(signature, head, re.DOTALL):
            raise GeosimError(f"{content.name} {complaint}.")
    is_typed = bool(_TYPED_TABLE.match(head))
    is_json = not is_typed and (not head.strip() or documents.is_json(head))
    if is_json and not layout.is_json_table(head):
        return JsonEvents(content, layout)

    from geosim.streams.files.tables import csv_rows, typed_rows
    from geosim.streams.files.tables.table import Table

    if is_typed:
        return Table(typed_rows.file_rows(content), layout)
    return Table(typed_rows.json_rows(content) if is_json else csv_rows.CsvRows(content, layout), layout)
