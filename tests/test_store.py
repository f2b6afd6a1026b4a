"""Every test here runs on a folder and on S3."""

import os
import random
import time

import pytest

from pillion.config import Settings
from pillion.state.images import Arrival
from pillion.state.ledger import Ledger
from pillion.state.opening import open_store
from pillion.state.outages import OutageError
from pillion.state.retention import Retention
from pillion.state.states import ANALYZE
from pillion.state.store import MissingFileError

DONE, BUSY, STRAY = (letter * 20 for letter in "abc")


@pytest.fixture(params=["folder", pytest.param("s3", marks=pytest.mark.slow)])
def store(request, tmp_path):
    chosen = request.getfixturevalue("s3").new_store() if request.param == "s3" else {}
    return open_store(Settings(data_dir=tmp_path, **chosen))


def test_what_is_put_comes_back_until_it_is_deleted(store):
    first, second = store.put("a", b"same"), store.put("a", b"same")
    store.delete(first)
    assert store.get(second) == b"same" and list(store.studies()) == ["a"]
    with pytest.raises(MissingFileError):
        store.get(first)
    store.delete_study("a", time.time() - 60)
    assert store.get(second) == b"same"


def test_retention_deletes_finished_studies_and_strays_and_nothing_else(
    store, tmp_path, monkeypatch
):
    ledger = Ledger(tmp_path / "ledger")
    keys = {study: store.put(study, b"image") for study in (DONE, BUSY, STRAY, "not-ours")}
    for study in (DONE, BUSY):
        ledger.images.add(Arrival(study, study, study, keys[study]), 0)
    ledger.results.record(ledger.jobs.claim(ANALYZE, DONE), [], {})

    def kept():
        return [study for study, key in keys.items() if contents(store, key)]

    now = time.time()
    for later, left in ((500, keys), (700, [BUSY, STRAY, "not-ours"]), (1e6, [BUSY, "not-ours"])):
        with monkeypatch.context() as patch:
            patch.setattr("pillion.state.retention.time", Later(now + later))
            clock = Later(now + later).time
            retention = Retention(Ledger(tmp_path / "ledger", clock).images, store, 600)
            retention.delete_expired()
            retention.delete_strays()
        assert kept() == list(left)
    assert not ledger.images.lots(DONE) and not retention.delete_expired()


class Later:
    def __init__(self, moment):
        self.time = lambda: moment


def contents(store, key):
    try:
        return store.get(key)
    except MissingFileError:
        return None


def test_an_image_that_comes_while_a_study_expires_keeps_it(tmp_path):
    ledger = Ledger(tmp_path / "ledger")
    ledger.images.add(Arrival(DONE, DONE, "1", "key"), 0)
    ledger.results.record(ledger.jobs.claim(ANALYZE, DONE), [], {})
    (expired,) = ledger.images.expired(-1)
    ledger.images.add(Arrival(DONE, DONE, "2", "late"), 0)
    assert not ledger.images.forget(*expired)
    assert ledger.images.lots(DONE) == [["key"], ["late"]]


@pytest.mark.slow
def test_a_bucket_is_asked_to_encrypt_and_a_wrong_key_is_an_outage(s3, monkeypatch):
    store, asked = open_store(Settings(**s3.new_store(), s3_encryption="AES256")), []
    store._client.meta.events.register("before-send", lambda request, **_: asked.append(request))
    store.put("a", b"image")
    assert asked[0].headers["x-amz-server-side-encryption"] == b"AES256"
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    with pytest.raises(OutageError, match="SignatureDoesNotMatch"):
        open_store(Settings(**s3.new_store())).put("a", b"image")


def test_a_large_file_is_read_in_pieces(store):
    data = random.Random(0).randbytes(2**25 + 99)
    with store.open(store.put("a", data)) as file:
        assert file.read(9) == data[:9] and file.seek(0, os.SEEK_END) == len(data)
        assert (
            file.read() == b"" and file.seek(2**24) and file.read(2**20) == data[2**24 :][: 2**20]
        )
        assert file.seek(5) and file.read() == data[5:]
