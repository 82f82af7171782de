"""Replace a damaged database with a new one that has every row that can still be read."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from besttake.atomic import move_into_place
from besttake.errors import is_out_of_room
from besttake.keys import file_digest
from besttake.store.layout import DAMAGED, DATABASE, JOURNAL, SCRATCH, WAL
from besttake.store.repair.lost_rows import restore_lost_rows
from besttake.store.repair.sqlite_format import SCHEMA_PAGE, PageReader, Row, open_pages
from besttake.store.schema import SCHEMA, VALID_ROWS, Purpose, drop_damaged_rows


def rebuild_database(folder: Path, purpose: Purpose) -> str:
    """Returns a sentence on what was saved.

    Until its last steps it only adds files, so after a kill it can simply be repeated.
    """
    scratch_file = folder / SCRATCH / DATABASE
    shutil.rmtree(scratch_file.parent, ignore_errors=True)
    scratch_file.parent.mkdir()
    with open_pages(folder) as pages, closing(sqlite3.connect(scratch_file)) as database:
        database.executescript(f"PRAGMA application_id = {purpose}; {SCHEMA}")
        with database:
            for table, root in _create_tables(pages, database).items():
                _copy_rows(pages.rows(root), table, database)
            drop_damaged_rows(database)
        restore_lost_rows(folder, database)
        takes, verdicts, pins = (
            database.execute(f"SELECT count(*) FROM {rows}").fetchone()[0]
            for rows in ("takes", "verdicts", "wishes WHERE pin != '[]'")
        )
    aside = folder / DAMAGED / file_digest(folder / DATABASE)[:8]
    aside.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(folder / DATABASE, aside / DATABASE)
    for name in (WAL, JOURNAL):  # SQLite would apply them to the new file.
        with suppress(FileNotFoundError):
            (folder / name).replace(aside / name)
    move_into_place(scratch_file, folder / DATABASE)
    aside.parent.touch()  # `Outputs` compares files with this time: older ones may have lost their rows.
    return (
        f"It was rebuilt (takes saved: {takes:,}, verdicts: {verdicts:,}, pins: {pins:,}), "
        f"and the damaged file is in {aside}."
    )


def _create_tables(pages: PageReader, database: sqlite3.Connection) -> dict[str, int]:
    """Create the tables that other modules added. Returns each table's root page in the damaged file."""
    query = "SELECT name, rootpage FROM sqlite_schema WHERE type = 'table'"
    # Every store began with these, in this order, so their pages are known even if the schema is lost.
    roots = {name: root for name, root in database.execute(query) if name in VALID_ROWS}
    for row in pages.rows(SCHEMA_PAGE):
        match row.values:
            case ["table" | "index", str(name), _, int(root), str(sql)]:
                roots[name] = root
                if sql.startswith(("CREATE TABLE", "CREATE INDEX", "CREATE UNIQUE INDEX")):
                    with suppress(sqlite3.Error, ValueError):  # It is there already, or is garbled.
                        database.execute(sql)
    return {name: roots[name] for name, _ in database.execute(query) if name in roots}


def _copy_rows(rows: Iterator[Row], table: str, database: sqlite3.Connection) -> None:
    columns = database.execute("SELECT name, pk, upper(type) FROM pragma_table_info(?)", [table]).fetchall()
    names = [name for name, _, _ in columns]
    keys = [name for name, place, _ in sorted(columns, key=lambda column: column[1]) if place]
    keys_first = keys + [name for name in names if name not in keys]
    # An INTEGER PRIMARY KEY is the rowid, and the record has a null in its place.
    rowid_name = next((name for name, _, kind in columns if [name] == keys and kind == "INTEGER"), "rowid")
    for rowid, values in rows:
        if len(values) <= len(names):  # A row that is older than a column lacks it.
            cells = dict(zip(keys_first if rowid is None else names, values, strict=False))
            cells |= {} if rowid is None else {rowid_name: rowid}
            target = f"{_quoted(table)} ({', '.join(map(_quoted, cells))})"
            try:
                database.execute(
                    f"INSERT OR IGNORE INTO {target} VALUES ({', '.join('?' * len(cells))})",
                    [*cells.values()],
                )
            except (sqlite3.Error, OverflowError) as error:
                # A garbled row may not fit its table, but a full disk must not be mistaken for that.
                if is_out_of_room(error):
                    raise


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
