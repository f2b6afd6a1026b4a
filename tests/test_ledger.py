"""Every test here runs on SQLite and on PostgreSQL."""

import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import settings, stateful
from hypothesis import strategies as st
from sqlalchemy import insert

from pillion.analyzer.role import Analyzer
from pillion.config import ConfigError, Settings
from pillion.state.cases import StoredCase
from pillion.state.images import Arrival, Known, StudyFullError
from pillion.state.jobs import LEASE_SECONDS
from pillion.state.ledger import Ledger
from pillion.state.outages import OutageError
from pillion.state.queue import LocalQueue
from pillion.state.results import StoredObject, StoredResult
from pillion.state.runner import Limit, NotYetError, Runner, announce
from pillion.state.states import ANALYZE, Delivery, State, delivery_task
from pillion.state.tables import formats, metadata
from tests.support.processes import wait_until

DESTINATIONS = {delivery_task(name): name for name in ("pacs", "archive")}


class Interleavings(stateful.RuleBasedStateMachine):
    """Images, several analyzers and senders, crashes, retries and deletions, in any order."""

    def __init__(self, ledger, clock):
        super().__init__()
        self.ledger, self.clock = ledger, clock
        self.images, self.running, self.sent = {}, [], set()
        with ledger.database.write(None) as db:
            for table in reversed(metadata.sorted_tables):
                if table.name != "audit":
                    db.execute(table.delete())

    @stateful.rule(study=st.sampled_from("ab"), image=st.sampled_from("123"))
    def receive(self, study, image):
        self.ledger.images.add(Arrival(study, study, image, image), wait=0)
        self.images.setdefault(study, set()).add(image)

    @stateful.rule()
    def leases_run_out(self):
        self.clock.now += LEASE_SECONDS + 1

    @stateful.rule(study=st.sampled_from("ab"))
    def retry(self, study):
        assert self.ledger.jobs.retry(study) == bool(self.images.get(study))

    @stateful.rule()
    def retention(self):
        for study, since in self.ledger.images.expired(1):
            assert self.ledger.images.forget(study, since)
            assert not any(self.ledger.results.pending(study, to) for to in DESTINATIONS.values())
            self.check(study)
            self.ledger.images.deleted(study, since)
            self.images[study] = set()

    @stateful.rule(task=st.sampled_from([ANALYZE, *DESTINATIONS]))
    def start(self, task):
        for study in self.ledger.jobs.take_due(task, again=True):
            job = self.ledger.jobs.claim(task, study)
            seen = "".join(key for lot in self.ledger.images.lots(study) for key in lot)
            self.running.append(
                (job, seen, self.ledger.results.pending(study, DESTINATIONS.get(task)))
            )

    @stateful.precondition(lambda self: self.running)
    @stateful.rule(index=st.integers(0, 9), end=st.sampled_from(["done", "done", "error", "crash"]))
    def end(self, index, end):
        job, seen, pending = self.running.pop(index % len(self.running))
        results = self.ledger.results
        if end == "error":
            self.ledger.jobs.put_off(job, 1, "broken", failed=True)
        elif end == "done" and job.task == ANALYZE:
            standing = [result.inputs for result in results.of(job.study)][-1:]
            new = StoredResult("brain", seen, {}, [StoredObject(uuid.uuid4().hex, "report", seen)])
            wanted = {"brain": list(DESTINATIONS.values())}
            if results.record(job, [] if seen in standing else [new], wanted):
                assert set(seen) == self.images[job.study], "a stale result was recorded"
        elif end == "done":
            for stored in pending:
                self.sent.add((stored.sop_uid, DESTINATIONS[job.task]))
                results.set_delivery(stored.sop_uid, DESTINATIONS[job.task], Delivery.DELIVERED, "")
            self.ledger.jobs.finish(job)

    def check(self, study):
        results = self.ledger.results.of(study)
        assert self.ledger.history.state(study) is State.DONE
        assert not self.images[study] or set(results[-1].inputs) == self.images[study]
        made = [one.sop_uid for one in results[-1].objects]
        assert {(uid, name) for uid in made for name in DESTINATIONS.values()} <= self.sent

    def teardown(self):
        self.running.clear()
        for task in (ANALYZE, *DESTINATIONS):
            self.leases_run_out()
            self.start(task)
            while self.running:
                self.end(0, "done")
        for study in self.images:
            self.check(study)
        assert not self.ledger.jobs.backlog()


def test_any_order_of_events_ends_with_every_study_delivered(ledger, clock):
    few = settings(stateful_step_count=40, max_examples=30)
    stateful.run_state_machine_as_test(lambda: Interleavings(ledger, clock), settings=few)


def test_replicas_that_start_and_receive_together_make_one_study_and_one_claim(place):
    def receive(number):
        ledger = Ledger(place)
        for image in range(10):
            ledger.images.add(Arrival("a", "1.2", f"{number}.{image}", "key"), wait=0)
        return ledger

    with ThreadPoolExecutor(4) as replicas:
        ledgers = list(replicas.map(receive, range(4)))
        taken = list(replicas.map(lambda one: one.jobs.take_due(ANALYZE), ledgers))
        claims = list(replicas.map(lambda one: one.jobs.claim(ANALYZE, "a"), ledgers))
    assert [study.images for study in ledgers[0].history.studies()] == [40]
    assert (sum(map(len, taken)), sum(map(bool, claims))) == (1, 1)


def test_a_repeat_names_what_it_replaces_and_does_not_count_towards_the_limit(ledger):
    assert ledger.images.add(Arrival("a", "1.2", "1.2.1", "new"), 0, most=1) == Known(
        replaced="key"
    )
    assert ledger.images.add(Arrival("b", "1.3", "1.2.1", "moved"), 0) == Known(elsewhere=("a",))
    with pytest.raises(StudyFullError):
        ledger.images.add(Arrival("a", "1.2", "1.2.2", "one more"), 0, most=1)
    assert ledger.images.lots("a") == [["new"]]


def test_a_job_is_announced_once_when_due_and_leased_to_one(ledger, clock):
    jobs = ledger.jobs
    assert jobs.take_due(ANALYZE) == jobs.due_tasks() == []
    assert jobs.claim(ANALYZE, "a") is None
    clock.now += 10
    assert [jobs.take_due(ANALYZE) for _ in range(2)] == [["a"], []]
    job = jobs.claim(ANALYZE, "a")
    clock.now += LEASE_SECONDS - 1
    jobs.renew(job)
    clock.now += LEASE_SECONDS - 1
    assert jobs.claim(ANALYZE, "a") is None
    clock.now += 1
    assert jobs.take_due(ANALYZE) == ["a"]


def test_a_connected_sender_holds_a_study_only_up_to_the_deadline(ledger, clock):
    for elapsed, due in [(20, []), (59, []), (60, ["a"])]:
        clock.now = 1000 + elapsed
        ledger.jobs.hold("a", "one", 3, least=10, longest=60)
        assert ledger.jobs.take_due(ANALYZE) == due


@pytest.mark.parametrize(("listeners", "held"), [(["one"], False), (["other", "one"], True)])
def test_a_listener_ends_only_its_own_hold(ledger, clock, listeners, held):
    for listener in listeners:
        ledger.jobs.hold("a", listener, 3, least=0, longest=60)
    ledger.jobs.release("a", "one")
    assert (ledger.jobs.held_until(ledger.jobs.claim(ANALYZE, "a")) > clock.now) == held


def test_a_revision_stops_what_it_replaces_and_follows_it_to_its_destinations(ledger):
    def record(name, destinations):
        ledger.jobs.retry("a")
        new = StoredResult("brain", name, {}, [StoredObject(name, "report", name)])
        assert ledger.results.record(
            ledger.jobs.claim(ANALYZE, "a"), [new], {"brain": destinations}
        )

    record("wrong", ["picky", "down", "well"])
    ledger.results.set_delivery("wrong", "picky", Delivery.REFUSED, "")
    ledger.results.set_delivery("wrong", "well", Delivery.DELIVERED, "")
    record("right", ["new"])
    for name in ("picky", "down", "well", "new"):
        assert [one.sop_uid for one in ledger.results.pending("a", name)] == ["right"]


def attempts_until_failed(ledger, clock, work):
    queue = LocalQueue()
    limit = Limit(3, Analyzer(ledger, None, queue, None, Settings()).give_up)
    runner = Runner("analyzer", ANALYZE, work, ledger.jobs, queue, limit)
    for attempt in range(1, 10):
        clock.now += 60
        runner.handle("a")
        if ledger.history.state("a") is State.FAILED:
            return attempt
    return None


def test_errors_end_in_failed_without_their_message_and_it_is_kept_for_a_retry(
    ledger, clock, capsys
):
    def work(job):
        raise ValueError("Doe^Jane")

    assert attempts_until_failed(ledger, clock, work) == 3
    logged = capsys.readouterr().out
    assert "ValueError at" in logged and "Doe" not in logged
    assert ledger.results.of("a")[0].document["outcome"] == "failed"
    clock.now += 1e9
    assert not ledger.images.expired(1)
    assert ledger.jobs.retry("a") and ledger.jobs.claim(ANALYZE, "a").attempt == 1


@pytest.mark.parametrize("error", [NotYetError("a gap", 1), OutageError("the store is away")])
def test_waiting_and_outages_are_no_failure(ledger, clock, error):
    def work(job):
        raise error

    assert attempts_until_failed(ledger, clock, work) is None


def test_a_study_that_kills_its_analyzer_is_given_up(ledger, clock):
    for _ in range(3):
        clock.now += 60
        assert ledger.jobs.claim(ANALYZE, "a")
    assert attempts_until_failed(ledger, clock, lambda job: pytest.fail("ran again")) == 1


def test_a_lost_message_is_sent_again(ledger, clock):
    clock.now += 10
    assert ledger.jobs.take_due(ANALYZE) == ["a"]
    queue, stop = LocalQueue(), threading.Event()
    threading.Thread(target=announce, args=(ledger.jobs, queue, stop), daemon=True).start()
    assert wait_until(lambda: not queue.is_empty(ANALYZE), "the message", 10)
    stop.set()


def test_a_newer_ledger_is_left_alone(ledger, place):
    with ledger.database.write(None) as db:
        db.execute(insert(formats).values(version=99))
    with pytest.raises(ConfigError, match="newer Pillion"):
        Ledger(place)


def test_an_overtaken_job_keeps_no_training_case(ledger, clock):
    clock.now += 10
    job, case = ledger.jobs.claim(ANALYZE, "a"), StoredCase("s", "brain", "accepted", "d", "key")
    ledger.jobs.retry("a")
    assert ledger.cases.replace("a", [case], job) == ["key"] and not ledger.cases.all()
    assert not ledger.cases.replace("a", [case], ledger.jobs.claim(ANALYZE, "a"))
    assert ledger.cases.of("a") == [case]
