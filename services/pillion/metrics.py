"""Every Prometheus metric. No label holds anything taken from a study."""

from prometheus_client import Counter, Gauge, Histogram

_SECONDS = (0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 15, 30, 60, 120, 300, 900, 3600)

ASSOCIATIONS = Counter("pillion_associations", "Incoming associations", ["status"])
OPEN_ASSOCIATIONS = Gauge("pillion_open_associations", "Incoming associations open now")
IMAGES = Counter("pillion_images", "C-STORE requests", ["status"])
RECEIVED_BYTES = Counter("pillion_received_bytes", "Bytes of the images stored")
OUTCOMES = Counter("pillion_outcomes", "Results recorded", ["analysis", "outcome"])
QUEUE_JOBS = Gauge("pillion_queue_jobs", "Unfinished jobs in the ledger", ["queue"])
QUEUE_AGE = Gauge("pillion_queue_age_seconds", "Age of the oldest unfinished job", ["queue"])
RETRIES = Counter("pillion_retries", "Jobs put off after an error", ["queue"])
STAGE_SECONDS = Histogram("pillion_stage_seconds", "Time per stage", ["stage"], buckets=_SECONDS)
RECEIPT_TO_PACS = Histogram(
    "pillion_receipt_to_pacs_seconds",
    "From a study's last image to its last result in the PACS",
    buckets=_SECONDS,
)
DELIVERIES = Counter("pillion_deliveries", "Attempts to send an object", ["kind", "status"])
WORKER_RESTARTS = Counter("pillion_worker_restarts", "Worker processes that died")
