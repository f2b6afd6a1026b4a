"""The ledger's tables. Times are Unix seconds."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    String,
    Table,
)

_Serial = BigInteger().with_variant(Integer, "sqlite")

metadata = MetaData()

formats = Table("formats", metadata, Column("version", Integer, primary_key=True))

studies = Table(
    "studies",
    metadata,
    Column("id", String, primary_key=True),
    Column("uid", String, nullable=False),
    Column("state", String, nullable=False),
    Column("last_image_at", Double, nullable=False, index=True),
    Column("failure", String),
    Column("accession", String, index=True),
    Column("images", Integer, nullable=False, server_default="0"),  # that are in the store
    Column("kept_since", Double, index=True),  # set while it is done and its files are not deleted
    Index("studies_state", "state"),
)

images = Table(
    "images",
    metadata,
    Column("study", ForeignKey("studies.id"), primary_key=True),
    Column("sop_uid", String, primary_key=True),
    Column("key", String, nullable=False),
    Column("lot", String),  # the same for images of one series, class and sender
    Index("images_uid", "sop_uid"),
)

# Work still to do. A row is deleted in the transaction that records its outcome.
jobs = Table(
    "jobs",
    metadata,
    Column("task", String, primary_key=True),
    Column("study", ForeignKey("studies.id"), primary_key=True),
    Column("created_at", Double, nullable=False),
    Column("due_at", Double, nullable=False),
    Column("announced", Boolean, nullable=False),  # a message for it is on its way
    Column("attempts", Integer, nullable=False),
    Column("claim", String),  # cleared when new input voids the run in hand
    Column("leased_until", Double, nullable=False),
    Column("cause", String),  # of its last wait or error
    Column("held_until", Double),  # while a sender is still connected
    Column("held_by", String),  # the listener that it is connected to
    Column("draft", JSON(none_as_null=True)),  # results that wait for the quiet time to end
    Index("jobs_due", "announced", "due_at"),
    Index("jobs_study", "study"),
)

results = Table(
    "results",
    metadata,
    Column("number", _Serial, primary_key=True),
    Column("study", ForeignKey("studies.id"), nullable=False, index=True),
    Column("analysis", String),
    Column("inputs", String, nullable=False),  # a digest of what was analyzed
    Column("created_at", Double, nullable=False),
    Column("document", JSON, nullable=False),  # as in result.json
)

objects = Table(
    "objects",
    metadata,
    Column("sop_uid", String, primary_key=True),
    Column("result", ForeignKey("results.number"), nullable=False, index=True),
    Column("position", Integer, nullable=False),
    Column("kind", String, nullable=False),
    Column("key", String, nullable=False),  # empty once the file is deleted
    Column("series_uid", String),
)

deliveries = Table(
    "deliveries",
    metadata,
    Column("sop_uid", ForeignKey("objects.sop_uid"), primary_key=True),
    Column("destination", String, primary_key=True),
    Column("status", String, nullable=False),
    Column("detail", String),
)

# What a person should know of a study, beyond its results.
alerts = Table(
    "alerts",
    metadata,
    Column("study", ForeignKey("studies.id"), primary_key=True),
    Column("text", String, primary_key=True),
    Column("at", Double, nullable=False),
)
