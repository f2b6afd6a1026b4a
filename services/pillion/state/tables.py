"""The ledger's tables. Times are Unix seconds."""

from sqlalchemy import (
    DDL,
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
    event,
    false,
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
    Column("first_image_at", Double),
    Column("patient", String, index=True),  # a hash of the ID and its issuer
    Column("patient_id", String),
    Column("patient_name", String),
    Column("day", String),  # the Study Date, as 2026-01-31
    Column("description", String),
    Column("words", String),  # what a search looks through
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
    Column("outcome", String),
    Column("stands", Boolean, nullable=False, server_default=false()),  # nothing has replaced it
    Column("verdict", String),  # of its last review
    Column("detail", JSON(none_as_null=True)),  # what a review needs to write its objects
    Column("files", JSON(none_as_null=True)),  # keys by name, of what only the console shows
    Index("results_standing", "study", "stands", "analysis", "outcome", "verdict"),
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
    Column("at", Double),  # of the destination's last answer
)

# What a person should know of a study, beyond its results.
alerts = Table(
    "alerts",
    metadata,
    Column("study", ForeignKey("studies.id"), primary_key=True),
    Column("text", String, primary_key=True),
    Column("at", Double, nullable=False),
)

accounts = Table(
    "accounts",
    metadata,
    Column("name", String, primary_key=True),
    Column("full_name", String, nullable=False),
    Column("role", String, nullable=False),
    Column("password", String),  # its argon2 hash; none for an account of the identity provider
    Column("disabled", Boolean, nullable=False, server_default=false()),
)

# Sessions and API tokens.
passes = Table(
    "passes",
    metadata,
    Column("digest", String, primary_key=True),  # of the secret, which is kept nowhere
    Column("account", ForeignKey("accounts.name"), nullable=False, index=True),
    Column("label", String),  # only a token has one
    Column("used_at", Double, nullable=False),
    Column("expires_at", Double, nullable=False),
)

# Sign-ins that have not succeeded. A name is hashed, since people type passwords in its place.
attempts = Table(
    "attempts",
    metadata,
    Column("number", _Serial, primary_key=True),
    Column("name", String, nullable=False),
    Column("address", String, nullable=False),
    Column("at", Double, nullable=False),
)

audit = Table(
    "audit",
    metadata,
    Column("number", _Serial, primary_key=True),
    Column("at", Double, nullable=False),
    Column("account", String, nullable=False, index=True),
    Column("address", String, nullable=False),
    Column("action", String, nullable=False),
    Column("study", String, index=True),
    Column("detail", String, nullable=False),
)

_REFUSAL = "'the audit log is append-only'"
for _dialect, _statement in (
    *(
        (
            "sqlite",
            f"CREATE TRIGGER audit_{change} BEFORE {change} ON audit "
            f"BEGIN SELECT RAISE(ABORT, {_REFUSAL}); END",
        )
        for change in ("update", "delete")
    ),
    (
        "postgresql",
        "CREATE FUNCTION audit_refuse() RETURNS trigger LANGUAGE plpgsql AS "
        f"$$ BEGIN RAISE {_REFUSAL}; END $$; "
        "CREATE TRIGGER audit_change BEFORE UPDATE OR DELETE OR TRUNCATE ON audit "
        "EXECUTE FUNCTION audit_refuse()",
    ),
):
    event.listen(audit, "after_create", DDL(_statement).execute_if(dialect=_dialect))

reviews = Table(
    "reviews",
    metadata,
    Column("number", _Serial, primary_key=True),
    Column("result", ForeignKey("results.number"), nullable=False, index=True),
    Column("at", Double, nullable=False),
    Column("reviewer", String, nullable=False),  # the name that the objects carry
    Column("verdict", String, nullable=False),
    Column("edited", Boolean, nullable=False),
    Column("report", String, nullable=False),
    Column("summary", String),
)

comments = Table(
    "comments",
    metadata,
    Column("number", _Serial, primary_key=True),
    Column("study", ForeignKey("studies.id"), nullable=False, index=True),
    Column("at", Double, nullable=False),
    Column("author", ForeignKey("accounts.name"), nullable=False),
    Column("text", String, nullable=False),
    Column("asked", ForeignKey("accounts.name"), index=True),  # for a second opinion
    Column("answered_at", Double),
)

# Images with the outline that a radiologist drew or accepted. They outlive their study's files.
cases = Table(
    "cases",
    metadata,
    Column("study", ForeignKey("studies.id"), primary_key=True),
    Column("source", String, primary_key=True),  # a hash of which series or picture it is
    Column("analysis", String, nullable=False),
    Column("patient", String, nullable=False, index=True),
    Column("held_out", Boolean, nullable=False),
    Column("origin", String, nullable=False),
    Column("digest", String, nullable=False),
    Column("key", String),  # none once an administrator has dropped it
    Column("at", Double, nullable=False),
)

# The site's own model versions. Of each kind, the one promoted last is in use.
versions = Table(
    "versions",
    metadata,
    Column("name", String, primary_key=True),
    Column("kind", String, nullable=False),
    Column("analysis", String, nullable=False),
    Column("key", String, nullable=False),
    Column("comparison", JSON(none_as_null=True)),
    Column("added_at", Double, nullable=False),
    Column("promoted_at", Double),
)
