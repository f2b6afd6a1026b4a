"""The short, seeded form of `python -m benchmarks.faults`."""

import subprocess

import pytest

from tests.support.faults import Site, run
from tests.support.studies import needs_data

pytestmark = [pytest.mark.slow, needs_data]
NOTHING_WRONG = {"lost": 0, "doubled": 0, "stuck": 0, "failed": 0}


def test_one_machine_loses_nothing(tmp_path):
    if subprocess.run(["unshare", "-m", "true"], capture_output=True).returncode:
        pytest.skip("filling a disk needs the mount namespace that `make test` gives")
    with Site(tmp_path, cluster=False) as site:
        events = ["full_disk", "hung_worker", "worker_out_of_memory"]
        figures = run(site, studies=24, kills=7, events=events)
    assert figures["wrong"] == NOTHING_WRONG
    assert figures["outcomes"]["failed"] == 1 and figures["outcomes"]["findings"] > 10
    assert figures["workers"]["worker hung"] == 1


def test_a_cluster_loses_nothing(tmp_path):
    with Site(tmp_path, cluster=True) as site:
        events = ["database_restart", "store_outage", "rolling_restart"]
        figures = run(site, studies=24, kills=5, events=events)
        assert all(one.events("received") for one in site.of_role("listener"))
        assert all(one.events("result") for one in site.of_role("analyzer"))
    assert figures["wrong"] == NOTHING_WRONG
    assert figures["outcomes"]["failed"] == 1 and figures["outcomes"]["findings"] > 10
