"""Which models each analysis has, and which module runs each kind of model."""

from pillion_inference.analyses import Scan, Segmentation, brain, masses, tomosynthesis
from pillion_inference.models import Model

MODELS = {  # the default first
    "brain": ("brain-flair", "brain-fuzzy"),
    "mammography": ("mammography",),
    "breast-ultrasound": ("breast-ultrasound",),
}
PARTS_MODEL = "brain-parts"


def analyze(model: Model, scan: Scan, parts: Model | None) -> Segmentation:
    if not model.detector:
        return brain.analyze(model, scan, parts)
    if len(scan.image) > 1:
        return tomosynthesis.analyze(model, scan)
    return masses.analyze(model, scan)
