"""Who may see and do what, against one running service."""

import csv
import re
from contextlib import closing
from dataclasses import replace
from io import BytesIO, StringIO
from operator import methodcaller
from zipfile import ZipFile

import numpy as np
import pytest
from PIL import Image

from pillion.console.administration import CASES_LISTED
from pillion.demo.pacs import StandInPacs, free_port
from pillion.demo.series import flair_series
from pillion.dicom.instances import encode
from pillion.logs import study_id
from pillion.state.cases import StoredCase
from pillion.state.jobs import move
from pillion.state.results import StoredResult
from pillion.state.states import ANALYZE, Event
from tests.support.console import PASSWORD, PEOPLE, Person, add_people, field, page_of
from tests.support.processes import Service, pillion, wait_until
from tests.support.spoiled import blanked
from tests.support.studies import head, small_series

pytestmark = pytest.mark.slow
TYPED = '+1+1<b>"&'
DRAFT = head().series("DRAFT", PatientName="Müller^Jürgen", AccessionNumber="A-17")
RELEASED = head().series(
    "FREE", PatientName=TYPED, AccessionNumber="=2", StudyDescription="<i>", StudyDate="20250301"
)
EARLIER = small_series("OLD", 3, PatientID="DRAFT", PatientName="Müller^J", StudyDate="20200101")


@pytest.fixture(scope="module")
def site(tmp_path_factory, worker, worker_address):
    with closing(StandInPacs(free_port())) as pacs:
        viewer = "https://viewer.example/?uid={study_uid}&id={patient_id}"
        settings = {"pacs": pacs.address, "worker_address": worker_address, "viewer_url": viewer}
        with closing(
            Service(tmp_path_factory.mktemp("site"), wait_seconds=0, **settings)
        ) as service:
            add_people(service.wait_ready().ledger)
            for images in (EARLIER, RELEASED, DRAFT):
                service.send(images)
                service.settle(images)
            service.pacs, service.people = pacs, {name: Person(service, name) for name in PEOPLE}
            assert service.people["rita"].review(RELEASED, "accepted").status_code == 303
            service.settle(RELEASED)
            yield service


@pytest.fixture
def people(site):
    return site.people


def result_of(person, images):
    return f"{page_of(images)}/results/{person.study(images)['results'][0]['number']}"


def test_signed_out_there_is_only_the_sign_in_page(site):
    nobody = Person(site)
    assert nobody.get("/").headers["Location"] == "/sign-in"
    for path in ("/api/", "/api/studies", "/api/openapi.json", "/api/nothing", "/api/studies/1.2"):
        assert nobody.get(path).status_code == 401
    for path in (
        "/status",
        "/measurements.csv",
        result_of(site.people["ada"], DRAFT) + "/dicom.zip",
    ):
        assert nobody.get(path).headers["Location"].startswith("/sign-in?to=")
    assert nobody.upload(encode(DRAFT[0])).status_code == 401
    assert [nobody.get(p).status_code for p in ("/metrics", "/healthz", "/readyz")] == [200] * 3


def test_each_role_reaches_its_own_pages_and_no_others(people):
    draft, released = (result_of(people["ada"], images) for images in (DRAFT, RELEASED))
    readers, clinicians = {"ada", "rita", "sam"}, {"ada", "rita", "sam", "gp"}
    allowed = {
        **{path: set(PEOPLE) for path in ("/", "/account", "/api/", page_of(RELEASED))},
        **{path: {"ada"} for path in ("/users", "/audit", "/audit.csv", "/models")},
        **dict.fromkeys(["/status", page_of(DRAFT)], readers | {"otto"}),
        "/upload": readers,
        "/measurements.csv": clinicians,
    }
    for file in ("views/0/9/image", "summary.pdf", "dicom.zip", "files/preview.zip"):
        allowed |= {f"{draft}/{file}": readers, f"{released}/{file}": clinicians}
    for path, names in allowed.items():
        statuses = {name: person.get(path).status_code for name, person in people.items()}
        assert {name for name in PEOPLE if statuses[name] == 200} == names, path
        assert set(statuses.values()) <= {200, 403, 404}


def test_only_a_radiologist_decides_and_only_an_administrator_changes_accounts(people):
    page = people["rita"].get(page_of(DRAFT))
    for name in ("ada", "gp", "otto"):
        assert people[name].review(DRAFT, "accepted", page).status_code == 403
    for name in ("rita", "gp", "otto"):
        assert people[name].submit("/users/change", name=name, role="administrator").is_client_error
    assert people["ada"].study(DRAFT)["results"][0]["verdict"] is None


def test_an_operator_learns_no_identity_even_by_searching(people):
    otto = people["otto"]
    paths = ["/", "/status", "/api/studies", page_of(DRAFT), f"/api{page_of(DRAFT)}"]
    shown = "".join(otto.get(path).raise_for_status().text for path in paths)
    for secret in ("ller", "DRAFT", "A-17", "2026-01-15", DRAFT[0].StudyInstanceUID, "FLAIR abn"):
        assert secret not in shown
    assert otto.found(q="muller") == []
    assert otto.get("/api/studies?since=2026-01-01").status_code == 403


def test_a_referring_physician_gets_released_results_and_none_of_their_drafts(people):
    assert people["gp"].found() == ["FREE"] and people["gp"].found(q="muller") == []
    archive = people["gp"].get(f"{result_of(people['gp'], RELEASED)}/dicom.zip").content
    names = [name.partition("-")[2] for name in ZipFile(BytesIO(archive)).namelist()]
    assert names == ["seg.dcm", "key-image.dcm", "report.dcm", "summary.dcm"]
    assert "accepted by Rita Röntgen" in people["gp"].study(RELEASED)["results"][0]["report"]


@pytest.mark.parametrize(
    ("filters", "found"),
    [
        ({"q": "MULLER jurg"}, ["DRAFT"]),
        ({"q": "Müller, J", "until": "2026-12-31"}, ["DRAFT", "DRAFT"]),
        ({"q": "a-17"}, ["DRAFT"]),
        ({"q": RELEASED[0].StudyInstanceUID}, ["FREE"]),
        ({"q": "%"}, []),
        ({"since": "2025-03-01", "until": "2025-03-01"}, ["FREE"]),
        ({"analysis": "brain", "outcome": "declined", "q": "muller"}, ["DRAFT"]),
        ({"analysis": "chest"}, []),
        ({"review": "accepted"}, ["FREE"]),
    ],
)
def test_search(people, filters, found):
    assert people["rita"].found(**filters) == found


def test_pages_follow_each_other_and_a_patient_has_a_history(people):
    rita, seen, after = people["rita"], [], ""
    patient = rita.study(DRAFT)["patient"]
    while after is not None:
        page = rita.get("/api/studies", params={"patient": patient, "limit": 1, "after": after})
        seen, after = seen + [one["day"] for one in page.json()["studies"]], page.json()["next"]
    assert seen == ["2026-01-15", "2020-01-01"]
    assert "since" in rita.get("/api/studies?since=soon").json()["detail"]


def test_a_study_page_has_its_reason_timeline_and_viewer(people):
    assert "3 slices cover" in people["otto"].get(page_of(EARLIER)).text
    steps = [event["text"] for event in people["rita"].study(RELEASED)["timeline"]]
    assert steps[2:] == [
        *("Brain: findings", "Delivered to pacs", "Accepted by Rita Röntgen", "Delivered to pacs")
    ]
    link = f"https://viewer.example/?uid={DRAFT[0].StudyInstanceUID}&amp;id=DRAFT"
    page = people["rita"].get(page_of(DRAFT)).text
    assert link in page and f'href="{page_of(EARLIER)}">2020-01-01' in page


def test_outline_and_uncertainty_lie_on_the_lesion_on_the_patients_left(people, head_output):
    place = head_output.result.findings[0].extent.slice
    layer = f"{result_of(people['rita'], DRAFT)}/views/0/{place}"
    image, tint, outline = (
        people["rita"].get(f"{layer}/{n}") for n in ("image", "tint", "outline")
    )
    gray, tint = (np.array(Image.open(BytesIO(one.content))) for one in (image, tint))
    columns, rows = np.array(re.findall(r"M(\d+) (\d+)", outline.text), int).T
    assert columns.min() > gray.shape[1] / 2
    assert np.median(gray[rows, columns]) > np.median(gray[rows, -columns])
    assert tint[rows, columns].mean() > 2 * tint.mean()


def test_text_stays_text_in_pages_and_spreadsheets(people):
    rita = people["rita"]
    assert rita.submit(f"{page_of(RELEASED)}/comments", text="<script>\0").status_code == 303
    for page in (rita.get("/", params={"q": "<b>"}), rita.get(page_of(RELEASED))):
        assert "+1+1&lt;b&gt;" in page.text and not re.search('<b>"|<i>|<script>', page.text)
        assert "default-src 'self'" in page.headers["Content-Security-Policy"]
        assert "Strict-Transport-Security" not in page.headers
    sheet = rita.get("/measurements.csv?review=accepted").content.decode("utf-8-sig")
    (row,) = csv.DictReader(StringIO(sheet))
    assert row["patient_name"] == f"'{TYPED}" and row["accession"] == "'=2"
    assert row["side"] == "left"
    assert float(row["volume_ml"]) == rita.study(RELEASED)["results"][0]["findings"][0]["volume_ml"]


def test_a_second_opinion_is_asked_of_one_colleague_until_they_answer(people):
    rita, sam, comments = people["rita"], people["sam"], f"{page_of(DRAFT)}/comments"
    assert rita.submit(comments, ask="otto").status_code == 422
    rita.submit(comments, text="Edema?", ask="sam")
    assert (sam.found(review="asked"), rita.found(review="asked")) == (["DRAFT"], [])
    sam.submit(comments, text="Yes.")
    assert sam.found(review="asked") == [] and rita.study(DRAFT)["comments"][0]["answered"]
    assert people["otto"].study(DRAFT)["comments"] == []


def test_a_form_needs_its_own_sessions_token(people):
    rita, path = people["rita"], f"{page_of(EARLIER)}/comments"
    for given, headers in [
        ({}, {}),
        ({"csrf": people["sam"].csrf}, {}),
        ({"csrf": rita.csrf}, {"Sec-Fetch-Site": "cross-site"}),
        ({}, {"Authorization": "Bearer none"}),
    ]:
        assert rita.post(path, data={"text": "hi"} | given, headers=headers).status_code == 403
    assert rita.study(EARLIER)["comments"] == []


def test_signing_in_leads_only_to_our_pages_and_signing_out_ends_the_session(site):
    for wanted, reached in [("/status", "/status"), ("//other.example", "/"), ("/\\other", "/")]:
        otto = Person(site)
        assert otto.sign_in("Otto", to=wanted).headers["Location"] == reached
    cookies = dict(otto.cookies)
    otto.submit("/sign-out")
    assert Person(site, cookies=cookies).get("/api/studies").status_code == 401


def test_guessing_is_throttled_even_for_the_right_password(site, people):
    added = people["ada"].submit("/users", name="vic", role="operator", password=PASSWORD)
    assert added.status_code == 303
    guesser = Person(site)
    replies = [guesser.sign_in("vic", one) for one in [*"abcde", PASSWORD]]
    assert [reply.status_code for reply in replies] == [401] * 5 + [429]
    guesser.sign_in("vic")
    details = [one.detail for one in site.ledger.audit.page("vic", "", None, 9)]
    assert details == ["throttled", *[""] * 5]
    people["ada"].submit("/users/change", name="vic", password="a new password")
    assert guesser.sign_in("vic", "a new password").status_code == 303


def test_the_command_line_makes_accounts_and_tokens_that_end_with_the_account(site):
    def user(*arguments, **options):
        return pillion("user", *arguments, "--data-dir", site.data, **options)

    assert "10 characters" in user("add", "bot", "--role", "operator", input="short\n").stderr
    assert user("add", "bot", "--role", "operator", input=f"{PASSWORD}\r\n").returncode == 0
    Person(site, "bot")
    bot = Person(site, headers={"Authorization": f"Bearer {user('token', 'bot').stdout.strip()}"})
    assert {"/api/studies", "/api/studies/{uid}"} <= set(
        bot.get("/api/openapi.json").json()["paths"]
    )
    assert bot.study(DRAFT)["patient_name"] is None
    assert bot.post(f"/api{page_of(EARLIER)}/retry").status_code == 202
    site.settle(EARLIER)
    assert user("change", "bot", "--disable").returncode == 0
    assert bot.get("/api/studies").status_code == 401


def test_people_look_after_their_own_tokens_and_password(site, people):
    people["ada"].submit("/users", name="eve", role="referrer", password=PASSWORD)
    eve = Person(site, "eve")
    page = eve.submit("/account/tokens", label="script", days=1)
    token = re.search(r'id="secret">(.*?)<', page.text)[1]
    script = Person(site, headers={"Authorization": f"Bearer {token}"})
    assert script.found() == ["FREE"] and token not in eve.get("/account").text
    eve.submit("/account/tokens/revoke", digest=field(page, "digest"))
    assert script.get("/api/studies").status_code == 401
    assert eve.submit("/account/password", old="forgotten", new="a new password").status_code == 400
    eve.submit("/account/password", old=PASSWORD, new="a new password")
    assert eve.get("/account").is_success and Person(site).sign_in("eve").status_code == 401


def test_next_leads_to_a_study_that_waits_and_then_to_the_list(people):
    rita, last = people["rita"], page_of(DRAFT).rpartition("/")[2]
    assert rita.get("/next").headers["Location"] == page_of(DRAFT)
    assert rita.get("/next", params={"after": last}).headers["Location"] == "/?review=waiting"


def test_a_failure_shows_its_cause_and_an_operator_retries_it(site, people):
    images, otto = small_series("BROKEN", 2), people["otto"]
    site.send(images)
    site.settle(images)
    study, jobs = study_id(images[0].StudyInstanceUID), site.ledger.jobs
    with site.ledger.database.write(study) as db:  # far ahead, so that the service leaves it to us
        move(db, study, Event.IMAGE)
        jobs.schedule(db, ANALYZE, study, 2e10)
    failed = StoredResult("brain", "", {"outcome": "failed", "reason": "out of memory"})
    job = replace(jobs, now=lambda: 3e10).claim(ANALYZE, study)
    site.ledger.results.record(job, [failed], {}, "out of memory")
    for person in (otto, people["rita"]):
        assert re.search("(?s)Retry.*Out of memory", person.get(page_of(images)).text)
    assert study in otto.get("/?outcome=failed").text
    otto.submit(f"{page_of(images)}/retry")
    site.settle(images)
    assert otto.study(images)["results"][0]["outcome"] == "declined"


def test_every_view_export_and_decision_is_in_the_audit_log(site, people):
    result = result_of(people["ada"], RELEASED)
    for path in (page_of(RELEASED), f"{result}/views/0/1/image", f"{result}/summary.pdf"):
        people["rita"].get(path)
    sheet = people["ada"].get(
        "/audit.csv", params={"account": "rita", "study": result.split("/")[2]}
    )
    actions = {row["action"] for row in csv.DictReader(StringIO(sheet.text))}
    assert {"view study", "view images", "export summary", "accept result"} <= actions
    assert not re.search("ller|A-17|Röntgen|horse", site.log.read_text())


def test_refusals_and_what_is_shown_in_passing_are_in_the_audit_log(site, people):
    def recorded(name, request):
        last = site.ledger.audit.page("", "", None, 1)[0].number
        request(people[name])
        entries = site.ledger.audit.page(name, "", None, 9)[::-1]
        return [(one.action, one.study) for one in entries if one.number > last]

    draft, earlier = (study_id(one[0].StudyInstanceUID) for one in (DRAFT, EARLIER))
    for name, path, study in [
        ("gp", page_of(DRAFT), draft),
        ("otto", f"{result_of(people['ada'], DRAFT)}/dicom.zip", draft),
        ("otto", "/?since=2026-01-01", None),
    ]:
        assert recorded(name, methodcaller("get", path)) == [("refused", study)]
    assert recorded("sam", methodcaller("post", "/sign-out")) == [("refused", None)]
    shown = recorded("sam", methodcaller("get", page_of(DRAFT)))
    assert shown == [("view study", draft), ("view measurements", earlier)]
    shown = recorded("sam", lambda sam: sam.submit(f"/api{page_of(EARLIER)}/retry"))
    assert shown == [("retry", earlier), ("view study", earlier)]
    site.settle(EARLIER)


def test_a_case_beyond_the_listed_ones_can_be_found_and_dropped(site, people):
    ada, old, new = people["ada"], *(study_id(one[0].StudyInstanceUID) for one in (EARLIER, DRAFT))
    for study, count in ((old, 1), (new, CASES_LISTED)):
        cases = [StoredCase(str(n), "brain", "accepted", "", "cases/none") for n in range(count)]
        site.ledger.cases.replace(study, cases)
    page = ada.get("/models").text
    assert "200 of 201 cases" in page and old not in page
    assert f'"hidden" name="study" value="{old}"' in ada.get("/models", params={"study": old}).text
    ada.submit("/cases/drop", study=old)
    assert {one.study for one in site.ledger.cases.all()} == {new}


def test_a_blanked_text_is_not_signed_as_the_draft_had_it(people):
    longest = "line\r\n" * 1600  # as a browser counts
    reply = people["rita"].review(DRAFT, "accepted", findings=" \r\n", impression=longest)
    assert reply.status_code == 422 and "was blank" in reply.text and "line\nline" in reply.text
    assert people["rita"].study(DRAFT)["results"][0]["verdict"] is None


def test_an_upload_stays_in_the_console_and_a_bad_file_says_why(site, people):
    images, sent = small_series("DROPPED", 2), len(site.pacs.received)
    assert people["rita"].upload(b"a letter").json() == {"detail": "not DICOM"}
    assert people["otto"].upload(encode(images[0])).status_code == 403
    assert all(people["rita"].upload(encode(image)).json()["study"] for image in images)
    site.settle(images)
    assert people["rita"].study(images)["images"] == 2 and len(site.pacs.received) == sent
    assert "Kept in the console" in people["rita"].get(page_of(images)).text
    people["rita"].upload(encode(images[0]), send=True)
    wait_until(lambda: len(site.pacs.received) > sent, "its report")


def test_an_unreliable_draft_shows_to_readers_and_is_never_released(site, people):
    rita, gp, sent = people["rita"], people["gp"], len(site.pacs.received)
    images = flair_series(blanked(head().voxels, head().lesion, 0.1), head().affine, "LOST")
    site.send(images)
    site.settle(images)
    outline = f"{result_of(rita, images)}/views/0/22/outline"
    assert re.search(
        "withheld draft:</b> FLAIR abnormality 1: left", rita.get(page_of(images)).text
    )
    assert "<path" in rita.get(outline).text
    rita.review(images, "accepted", impression="Repeat the scan.")
    site.settle(images)
    page = gp.get(page_of(images)).text
    assert "Repeat the scan." in page and "FLAIR abnormality" not in page
    assert gp.get(outline).status_code == 404
    assert [one.Modality for one in site.pacs.received[sent:]] == ["SR", "SR"]
    rita.review(images, "rejected")
    site.settle(images)
    assert gp.get(page_of(images)).status_code == 404


def test_other_machines_are_answered_only_once_the_site_has_chosen_that(site):
    afar = Person(site, headers={"X-Forwarded-For": "192.0.2.7"})
    assert "console_url" in afar.get("/sign-in").text and afar.get("/metrics").is_success
