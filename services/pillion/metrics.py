"""Every Prometheus metric. No label holds anything taken from a study."""

from prometheus_client import Counter, Gauge, Histogram

_SECONDS = (0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 15, 30, 60, 120, 300, 900, 3600)

ASSOCIATIONS = Counter("pillion_associations", "Incoming associations", ["status"])
OPEN_ASSOCIATIONS = Gauge("pillion_open_associations", "Incoming associations open now")
IMAGES = Counter("pillion_images", "C-STORE requests", ["status"])
CHANGED_IMAGES = Counter("pillion_changed_images", "Images that changed under their UID", ["what"])
RECEIVED_BYTES = Counter("pillion_received_bytes", "Bytes of the images stored")
OUTCOMES = Counter("pillion_outcomes", "Results recorded", ["analysis", "outcome"])
RETRIES = Counter("pillion_retries", "Jobs put off after an error", ["queue"])
STAGE_SECONDS = Histogram("pillion_stage_seconds", "Time per stage", ["stage"], buckets=_SECONDS)
RECEIPT_TO_PACS = Histogram(
    "pillion_receipt_to_pacs_seconds",
    "From a study's last image to its last result in a destination",
    buckets=_SECONDS,
)
DELIVERIES = Counter(
    "pillion_deliveries", "Attempts to send an object", ["destination", "kind", "status"]
)
WORKER_RESTARTS = Counter("pillion_worker_restarts", "Worker processes that died or hung")
DELETED_STUDIES = Counter("pillion_deleted_studies", "Studies deleted after the retention time")
