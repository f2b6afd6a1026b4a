import sqlite3
import tempfile
import threading
from pathlib import Path

import pytest
from hypothesis import settings, stateful
from hypothesis import strategies as st

from pillion.config import ConfigError
from pillion.state.jobs import NotYetError, Runner, announce
from pillion.state.ledger import LEASE_SECONDS, Ledger, StoredObject, StoredResult
from pillion.state.queue import LocalQueue
from pillion.state.states import Delivery, State, Task
from tests.support.processes import wait_until


class Clock:
    now = 1000.0

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def ledger(tmp_path, clock):
    ledger = Ledger(tmp_path / "ledger", clock)
    ledger.add_image("a", "1.2", "1.2.1", "key", wait=10)
    return ledger


class Interleavings(stateful.RuleBasedStateMachine):
    """Images, several analyzers and senders, crashes and restarts, in any order."""

    def __init__(self):
        super().__init__()
        self.folder, self.clock = tempfile.TemporaryDirectory(), Clock()
        self.restart()
        self.images, self.running = {}, []

    @stateful.rule()
    def restart(self):
        self.ledger = Ledger(Path(self.folder.name) / "ledger", self.clock)

    @stateful.rule(study=st.sampled_from("ab"), image=st.sampled_from("123"))
    def receive(self, study, image):
        self.ledger.add_image(study, study, image, image, wait=0)
        self.images.setdefault(study, set()).add(image)

    @stateful.rule()
    def leases_run_out(self):
        self.clock.now += LEASE_SECONDS + 1

    @stateful.rule(task=st.sampled_from(Task))
    def start(self, task):
        for study in self.ledger.take_due(task, again=True):
            job = self.ledger.claim(task, study)
            seen = "".join(self.ledger.image_keys(study))
            self.running.append((job, seen, self.ledger.pending_objects(study)))

    @stateful.precondition(lambda self: self.running)
    @stateful.rule(index=st.integers(0, 9), end=st.sampled_from(["done", "done", "error", "crash"]))
    def end(self, index, end):
        job, seen, pending = self.running.pop(index % len(self.running))
        if end == "error":
            self.ledger.put_off(job, 1, failed=True)
        elif end == "done" and job.task is Task.ANALYZE:
            known = [result.inputs for result in self.ledger.results(job.study)]
            new = StoredResult("brain", seen, {}, [StoredObject(job.study + seen, "report", seen)])
            if self.ledger.record(job, [] if seen in known else [new]):
                assert set(seen) == self.images[job.study], "a stale result was recorded"
        elif end == "done":
            for stored in pending:
                self.ledger.set_delivery(stored.sop_uid, Delivery.DELIVERED, None)
            self.ledger.finish_delivery(job)

    def teardown(self):
        self.running.clear()
        for task in Task:
            self.leases_run_out()
            self.start(task)
            while self.running:
                self.end(0, "done")
        for study, images in self.images.items():
            assert self.ledger.state(study) is State.DONE
            assert set(self.ledger.results(study)[-1].inputs) == images
            assert not self.ledger.pending_objects(study)
        assert [self.ledger.unfinished(task) for task in Task] == [0, 0]
        self.folder.cleanup()


TestInterleavings = Interleavings.TestCase
TestInterleavings.settings = settings(stateful_step_count=30)


def test_a_job_is_announced_once_when_due_and_leased_to_one(ledger, clock):
    assert ledger.take_due(Task.ANALYZE) == []
    assert ledger.claim(Task.ANALYZE, "a") is None
    clock.now += 10
    assert [ledger.take_due(Task.ANALYZE) for _ in range(2)] == [["a"], []]
    job = ledger.claim(Task.ANALYZE, "a")
    clock.now += LEASE_SECONDS - 1
    ledger.renew(job)
    clock.now += LEASE_SECONDS - 1
    assert ledger.claim(Task.ANALYZE, "a") is None
    clock.now += 1
    assert ledger.take_due(Task.ANALYZE) == ["a"]


def test_a_connected_sender_holds_a_study_only_up_to_the_deadline(ledger, clock):
    for elapsed, due in [(20, []), (59, []), (60, ["a"])]:
        clock.now = 1000 + elapsed
        ledger.hold({"a"}, 3, quiet=10, longest=60)
        assert ledger.take_due(Task.ANALYZE) == due


def attempts_until_failed(ledger, clock, work):
    runner = Runner("analyzer", Task.ANALYZE, work, ledger, LocalQueue(), max_attempts=3)
    for attempt in range(1, 10):
        clock.now += 60
        runner.handle("a")
        if ledger.state("a") is State.FAILED:
            return attempt
    return None


def test_errors_end_in_failed_without_their_message_and_an_image_retries(ledger, clock, capsys):
    def work(job):
        raise ValueError("Doe^Jane")

    assert attempts_until_failed(ledger, clock, work) == 3
    logged = capsys.readouterr().out
    assert "ValueError at" in logged
    assert "Doe" not in logged
    ledger.add_image("a", "1.2", "1.2.1", "key", wait=0)
    assert ledger.claim(Task.ANALYZE, "a").attempt == 1


def test_waiting_is_no_failure(ledger, clock):
    def work(job):
        raise NotYetError("the worker is not running", 1)

    assert attempts_until_failed(ledger, clock, work) is None


def test_a_study_that_kills_its_analyzer_is_given_up(ledger, clock):
    for _ in range(3):
        clock.now += 60
        assert ledger.claim(Task.ANALYZE, "a")
    assert attempts_until_failed(ledger, clock, lambda job: pytest.fail("ran again")) == 1


def test_a_lost_message_is_sent_again(ledger, clock):
    clock.now += 10
    assert ledger.take_due(Task.ANALYZE) == ["a"]
    queue, stop = LocalQueue(), threading.Event()
    threading.Thread(target=announce, args=(ledger, queue, stop), daemon=True).start()
    assert wait_until(lambda: not queue.is_empty(Task.ANALYZE), "the message", 10)
    stop.set()


def test_a_newer_ledger_is_left_alone(tmp_path):
    sqlite3.connect(tmp_path / "ledger").execute("PRAGMA user_version = 99").connection.close()
    with pytest.raises(ConfigError, match="newer Pillion"):
        Ledger(tmp_path / "ledger")
