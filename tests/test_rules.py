import numpy as np
import pytest

from pillion.analyzer.reading import read_study
from pillion.config import Settings
from pillion.dicom.instances import encode
from pillion.state.store import FolderStore
from tests.support.breasts import mammogram
from tests.support.processes import pillion
from tests.support.studies import routed, small_series, write

DESTINATIONS = {"pacs": "PACS@pacs:104", "vna": "https://vna/dicom-web", "trial": "TRIAL@trial:104"}
RULES = [
    {"calling_ae": "CT*", "analyses": []},
    {"called_ae": "RESEARCH", "destinations": "trial"},
    {"modality": "RG", "description": ["*mammo*", "*breast*"], "analyses": "mammography"},
    {"sop_class": "MR Image Storage", "body_part": "ORBIT", "analyses": []},
]


def sent(datasets, calling="PACS", called="PILLION"):
    for meta in (dataset.file_meta for dataset in datasets):
        meta.SendingApplicationEntityTitle, meta.ReceivingApplicationEntityTitle = calling, called
    return datasets


def film(description):
    return [mammogram(np.eye(600, 400), Modality="RG", StudyDescription=description)]


@pytest.mark.parametrize(
    ("study", "analysis", "destinations"),
    [
        (sent(small_series()), "brain", ["pacs", "vna"]),
        (sent(small_series(), called="research"), "brain", ["trial"]),
        (sent(small_series(), calling="CT_ROOM2"), None, ()),
        (small_series(BodyPartExamined="ORBIT"), None, ()),
        (film("Old MAMMOgram"), "mammography", ["pacs", "vna"]),
        (film("Hand"), None, ()),
    ],
)
def test_the_first_rule_that_matches_chooses(study, analysis, destinations):
    chosen = routed(study, rules=RULES, destinations=DESTINATIONS)
    assert (chosen.analysis, chosen.destinations) == (analysis, destinations)


def test_of_a_series_that_no_rule_wants_only_one_image_is_read(tmp_path):
    store, studies = FolderStore(tmp_path / "store"), (small_series(), small_series(Modality="CT"))
    lots = [[store.put("a", encode(image)) for image in series] for series in studies]
    read = [one.header.Modality for one in read_study(lots, store, Settings())]
    assert read == ["MR"] * 24 + ["CT"]


def test_route_explains_each_series(tmp_path):
    def series(number, **attributes):
        return small_series(SeriesNumber=number, SeriesInstanceUID=f"1.{number}", **attributes)

    write([*series(1), *series(2), *series(3, EchoTime=10), *series(4, Modality="CT")], tmp_path)
    write(small_series("CHILD", PatientAge="009Y"), tmp_path)
    told = pillion("route", tmp_path, env={"PILLION_PACS": "A@b:1"}).stdout
    for line in (
        "series 1 (MR T2 FLAIR; 24 objects): offered to brain by the shipped rules, but another",
        "series 2 (MR T2 FLAIR; 24 objects): read by brain",
        "not used, as it has TR 9000, TE 10, TI 2500 ms, which is not T2 FLAIR",
        "not used, as it is CT",
        "=> brain is run, and may still decline what the pixels show; results go to pacs.",
        "=> brain declines: the model is for adults only",
    ):
        assert line in told
    ruled = {"PILLION_RULES": '[{"calling_ae": "MR1", "analyses": []}]'}
    assert (
        "set aside by rule 1" in pillion("route", tmp_path, "--calling-ae", "MR1", env=ruled).stdout
    )
