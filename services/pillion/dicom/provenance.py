"""What all objects of one result share: their UIDs, their patient, and who made them."""

import hashlib
import uuid
from dataclasses import dataclass
from typing import Any

import highdicom as hd
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.uid import UID, ExplicitVRLittleEndian

from pillion.dicom.instances import encode
from pillion.reports.knowledge import knowledge_of
from pillion.reports.result import Result
from pillion.reports.text import notice
from pillion.version import IMPLEMENTATION_UID, VERSION

MANUFACTURER = "Pillion"
_NAMESPACE = uuid.UUID("5b0f3c0e-7d0a-4c58-9a52-0c6f1d3e8b41")
KINDS = ("seg", "report", "key-image", "summary")  # in the order of delivery


def derived_uid(*parts: str) -> str:
    return f"2.25.{uuid.uuid5(_NAMESPACE, '|'.join(parts)).int}"


@dataclass(frozen=True)
class Written:
    dataset: Dataset
    data: bytes  # as it is stored and sent


@dataclass(frozen=True)
class Predecessor:
    """The SR that a revision replaces."""

    revision: int
    series_uid: str | None  # unknown for a deleted report from a ledger of format 1
    sop_uid: str


@dataclass(frozen=True)
class Provenance:
    result: Result
    inputs: str  # a digest of what was analyzed, and of the wording
    identity: Dataset
    replaces: Predecessor | None

    @property
    def revision(self) -> int:
        return self.replaces.revision + 1 if self.replaces else 1

    @property
    def device_uid(self) -> str:
        """Changes whenever the model does."""
        return derived_uid("device", VERSION, self.result.model or "")

    @property
    def model_name(self) -> str:
        """Where several do not fit in 64 letters, the first and a hash of all."""
        name = self.result.model or MANUFACTURER
        if len(name) <= 64:
            return name
        return f"{name.partition('+')[0][:50]}+{hashlib.sha256(name.encode()).hexdigest()[:12]}"

    def uid(self, purpose: str) -> str:
        replaced = self.replaces.sop_uid if self.replaces else ""
        return derived_uid(self.inputs, self.device_uid, replaced, purpose)

    def arguments(self, kind: str, description: str, number: int = 1) -> dict[str, Any]:
        """For highdicom. Only key images share a series: viewers show one SEG or SR of each."""
        shared = kind == "key-image"
        if self.replaces:
            description += f" (revision {self.revision})"
        return {
            "series_instance_uid": self.uid(f"{kind} series {1 if shared else number}"),
            "series_number": 9001 + KINDS.index(kind) + 10 * (self.revision - 1),
            "series_description": f"{knowledge_of(self.result).series} {description}"[:64],
            "sop_instance_uid": self.uid(f"{kind} {number}"),
            "instance_number": number,
            "manufacturer": MANUFACTURER,
            "manufacturer_model_name": self.model_name,
            "software_versions": VERSION,
            "device_serial_number": self.device_uid,
            "transfer_syntax_uid": ExplicitVRLittleEndian,
        }

    def sign(self, dataset: Dataset) -> Written:
        equipment = hd.ContributingEquipment(
            manufacturer=MANUFACTURER,
            purpose_of_reference=codes.DCM.ProcessingEquipment,
            manufacturer_model_name=self.model_name,
            software_versions=VERSION,
            contribution_description=notice(self.result),
        )
        equipment.DeviceUID = self.device_uid
        dataset.ContributingEquipmentSequence = [equipment]
        dataset.update(self.identity)
        dataset.file_meta.ImplementationClassUID = UID(IMPLEMENTATION_UID)
        dataset.file_meta.ImplementationVersionName = f"PILLION_{VERSION}"[:16]
        # Viewers sort and label series by these.
        dataset.SeriesDate = dataset.InstanceCreationDate
        dataset.SeriesTime = dataset.InstanceCreationTime
        return Written(dataset, encode(dataset))
