"""Bringing a ledger to today's format, in the one transaction that it is given."""

import time

from sqlalchemy import Connection, func, insert, inspect, select, text

from pillion.config import ConfigError
from pillion.state.tables import formats, metadata

FORMAT_VERSION = 3


def version_of(db: Connection) -> int:
    """0 for an empty database. Format 1 had no table for its number."""
    tables = inspect(db).get_table_names()
    version = db.scalar(select(func.max(formats.c.version))) if formats.name in tables else None
    if db.dialect.name == "sqlite":
        version = max(version or 0, db.exec_driver_sql("PRAGMA user_version").scalar_one())
    if (version or 0) > FORMAT_VERSION:
        raise ConfigError("the ledger was written by a newer Pillion; upgrade this one")
    return int(version or 0)


def migrate(db: Connection) -> None:
    if (version := version_of(db)) == FORMAT_VERSION:
        return
    words = _WORDS[db.dialect.name]
    for step in range(version or FORMAT_VERSION, FORMAT_VERSION):
        for statement in _STEPS[step].format_map(words).split(";"):
            db.execute(text(statement), {"now": time.time()})
    metadata.create_all(db)  # the tables that are new in today's format
    db.execute(insert(formats).values(version=FORMAT_VERSION))
    if db.dialect.name == "sqlite":  # where a Pillion of format 1 looks
        db.exec_driver_sql(f"PRAGMA user_version = {FORMAT_VERSION}")


_WORDS = {
    "sqlite": {"double": "DOUBLE", "outcome": "json_extract(document, '$.outcome')"},
    "postgresql": {"double": "DOUBLE PRECISION", "outcome": "document ->> 'outcome'"},
}

# From each format to the next. They are written out, since the tables above will move on.
_STEPS = {
    # Format 1 was only ever in SQLite. Its studies' retention time starts with the upgrade.
    1: """
    CREATE TABLE formats (version INTEGER NOT NULL PRIMARY KEY);
    ALTER TABLE studies ADD accession VARCHAR;
    ALTER TABLE studies ADD images INTEGER DEFAULT '0' NOT NULL;
    ALTER TABLE studies ADD kept_since DOUBLE;
    UPDATE studies SET images = (SELECT count(*) FROM images WHERE study = studies.id),
        kept_since = CASE state WHEN 'done' THEN :now END;
    ALTER TABLE images ADD lot VARCHAR;
    ALTER TABLE jobs ADD cause VARCHAR;
    ALTER TABLE jobs ADD held_until DOUBLE;
    ALTER TABLE jobs ADD held_by VARCHAR;
    ALTER TABLE jobs ADD draft JSON;
    ALTER TABLE objects ADD series_uid VARCHAR;
    CREATE TABLE deliveries (
        sop_uid VARCHAR NOT NULL REFERENCES objects (sop_uid), destination VARCHAR NOT NULL,
        status VARCHAR NOT NULL, detail VARCHAR, PRIMARY KEY (sop_uid, destination));
    INSERT INTO deliveries SELECT sop_uid, 'pacs', delivery, detail FROM objects;
    ALTER TABLE objects DROP delivery;
    ALTER TABLE objects DROP detail;
    CREATE TABLE alerts (
        study VARCHAR NOT NULL REFERENCES studies (id), text VARCHAR NOT NULL, at DOUBLE NOT NULL,
        PRIMARY KEY (study, text));
    CREATE INDEX ix_studies_last_image_at ON studies (last_image_at);
    CREATE INDEX ix_studies_accession ON studies (accession);
    CREATE INDEX ix_studies_kept_since ON studies (kept_since);
    CREATE INDEX studies_state ON studies (state);
    CREATE INDEX images_uid ON images (sop_uid);
    CREATE INDEX jobs_study ON jobs (study)
    """,
    2: """
    ALTER TABLE studies ADD first_image_at {double};
    ALTER TABLE studies ADD patient VARCHAR;
    ALTER TABLE studies ADD patient_id VARCHAR;
    ALTER TABLE studies ADD patient_name VARCHAR;
    ALTER TABLE studies ADD day VARCHAR;
    ALTER TABLE studies ADD description VARCHAR;
    ALTER TABLE studies ADD words VARCHAR;
    UPDATE studies SET words = lower(accession);
    ALTER TABLE deliveries ADD at {double};
    ALTER TABLE results ADD outcome VARCHAR;
    ALTER TABLE results ADD stands BOOLEAN DEFAULT false NOT NULL;
    ALTER TABLE results ADD verdict VARCHAR;
    ALTER TABLE results ADD detail JSON;
    ALTER TABLE results ADD files JSON;
    UPDATE results SET outcome = {outcome};
    UPDATE results SET stands = true WHERE number IN (
        SELECT max(number) FROM results JOIN studies ON studies.id = results.study
        WHERE outcome <> 'failed' OR failure IS NOT NULL GROUP BY study, analysis);
    UPDATE results SET stands = false WHERE analysis IS NULL AND outcome <> 'failed' AND study IN (
        SELECT study FROM results WHERE analysis IS NOT NULL);
    CREATE INDEX ix_studies_patient ON studies (patient);
    CREATE INDEX results_standing ON results (study, stands, analysis, outcome, verdict)
    """,
}
