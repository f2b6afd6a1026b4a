"""The commands of docs/backup.md, on a service that has work in hand."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from pillion.demo.pacs import free_port
from pillion.logs import study_id
from tests.support.processes import wait_until
from tests.support.studies import by_modality, head, small_series

pytestmark = pytest.mark.slow

GUIDE = (Path(__file__).parents[1] / "docs/backup.md").read_text()


def follow(heading, **variables):
    commands = re.search(rf"### {heading}\n.*?```sh\n(.*?)```", GUIDE, re.DOTALL)[1]
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    subprocess.run(["sh", "-euc", commands], env=environment, check=True)


class OneServer:
    def __init__(self, folder, request):
        self.settings, self.places = {}, {"DATA": folder / "data", "BACKUP": folder / "backup"}

    def back_up(self):
        follow("Back up one server", **self.places)

    def lose_and_restore(self):
        shutil.rmtree(self.places["DATA"])
        follow("Restore one server", **self.places)


class Cluster:
    def __init__(self, folder, request):
        self.postgresql, self.s3 = map(request.getfixturevalue, ("postgresql", "s3"))
        self.settings, self.copy = self._empty(), self.s3.new_store()
        path = f"{self.postgresql.bin}:{os.environ['PATH']}"
        self.places = {"BACKUP": folder / "backup", "PATH": path}

    def back_up(self):
        self._sync(self.settings, self.copy)
        follow("Back up a cluster", DATABASE=self.settings["database"], **self.places)
        self._sync(self.settings, self.copy)

    def lose_and_restore(self):
        self.settings = self._empty()
        self._sync(self.copy, self.settings)
        follow("Restore a cluster", DATABASE=self.settings["database"], **self.places)

    def _empty(self):
        return {"database": self.postgresql.new_database(), **self.s3.new_store()}

    def _sync(self, source, target):
        bucket, old = source["store"].removeprefix("s3://").split("/")
        new = target["store"].rpartition("/")[2]
        for file in self.s3.client.list_objects_v2(Bucket=bucket, Prefix=old)["Contents"]:
            data = self.s3.client.get_object(Bucket=bucket, Key=file["Key"])["Body"].read()
            self.s3.client.put_object(Bucket=bucket, Key=file["Key"].replace(old, new), Body=data)


def results(pacs, series):
    return [one for one in pacs.received if one.StudyInstanceUID == series[0].StudyInstanceUID]


@pytest.mark.parametrize("form", [OneServer, Cluster])
def test_a_restored_service_finishes_its_work_and_doubles_nothing(
    form, start, pacs, tmp_path, request
):
    state, whole = form(tmp_path, request), head().series()
    finished, later = small_series("FINISHED"), small_series("LATER")
    undelivered, last_slice = small_series("UNDELIVERED"), whole[len(whole) // 2]
    rules = [{"calling_ae": "WARD", "destinations": "ward"}]
    common = {"rules": rules, "wait_seconds": 3600, "retention_days": "forever"}

    away = {"ward": f"PACS@127.0.0.1:{free_port()}"}
    before = start(destinations=away, **common, **state.settings)
    before.send(finished)
    before.send(undelivered, "WARD")
    before.send([image for image in whole if image is not last_slice])
    before.settle(finished)
    before.settle(undelivered, "delivering")
    state.back_up()
    before.send(later)
    before.settle(later)
    before.kill()
    (first,) = results(pacs, later)

    state.lose_and_restore()
    after = start(destinations={"ward": pacs.address}, **common, **state.settings)
    assert after.ledger.history.state(study_id(finished[0].StudyInstanceUID)) == "done"
    assert after.ledger.history.state(study_id(later[0].StudyInstanceUID)) is None
    after.send([last_slice])
    after.send([*later, first])  # a PACS sends the whole study, with Pillion's own result
    wait_until(lambda: len(results(pacs, later)) == 2, "the later study's result")
    for series in (whole, undelivered, later):
        after.settle(series)

    assert "SEG" in by_modality(results(pacs, whole))
    assert len(results(pacs, finished)) == len(results(pacs, undelivered)) == 1
    assert {one.SOPInstanceUID for one in results(pacs, later)} == {first.SOPInstanceUID}
