"""The store's tables, which docs/architecture.md describes. SQLite's own check holds rows to them."""

from enum import IntEnum

from besttake.takes import BROKEN

FORMAT = 2
TABLES = {
    "takes": f"""(key TEXT PRIMARY KEY, flag TEXT, audio_sha256 TEXT, seconds REAL, CHECK (
        CASE WHEN audio_sha256 IS NULL THEN coalesce(flag, '') IN {tuple(map(str, sorted(BROKEN)))}
        ELSE coalesce(flag, 'abrupt_end') = 'abrupt_end' AND typeof(seconds) = 'real' END
    )) WITHOUT ROWID""",
    "verdicts": "(judge, subject, value CHECK (typeof(value) = 'blob'), PRIMARY KEY (judge, subject))",
    "fates": "(key TEXT PRIMARY KEY, kept INTEGER NOT NULL) WITHOUT ROWID",
    "outputs": "(path TEXT, sha256 TEXT, PRIMARY KEY (path, sha256)) WITHOUT ROWID",
    "costs": "(serial INTEGER PRIMARY KEY, record TEXT NOT NULL)",
    "jobs": "(serial INTEGER PRIMARY KEY, record TEXT NOT NULL)",
    "auditions": "(language TEXT, voice_key TEXT, record TEXT NOT NULL, PRIMARY KEY (language, voice_key))",
    "records": "(serial INTEGER PRIMARY KEY, record BLOB NOT NULL)",
    "lines": """(language TEXT, voice TEXT, number INTEGER, file TEXT UNIQUE, chapter INTEGER,
        job INTEGER REFERENCES jobs, record INTEGER REFERENCES records, key TEXT, text TEXT, lexicon_key TEXT,
        flags TEXT, has_override INTEGER, seconds REAL, similarity REAL, sha256 TEXT,
        PRIMARY KEY (language, voice, number)) WITHOUT ROWID""",
}


class Purpose(IntEnum):
    """What an output folder holds. Commands never share one: each would remove the other's files."""

    RUN = 0
    TRAINING_SET = 1
    ADAPTED_MODEL = 2
    SLICES = 3


def creation_script(purpose: Purpose) -> str:
    tables = "".join(f"CREATE TABLE {name} {columns};" for name, columns in TABLES.items())
    return f"BEGIN; {tables} PRAGMA user_version = {FORMAT}; PRAGMA application_id = {purpose}; COMMIT;"
