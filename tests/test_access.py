"""Sessions, throttling and the audit log in both databases, and signing in by OpenID Connect."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from joserfc.jwk import RSAKey
from sqlalchemy import exc, text

from pillion.demo.pacs import free_port
from pillion.state.accounts import THROTTLE_SECONDS, ThrottledError
from pillion.state.audit import Entry
from pillion.state.passes import SESSION_SECONDS
from tests.support.console import PASSWORD, Person, add_people
from tests.support.identity_provider import CLIENT, SECRET, Provider

ENTRY = Entry("rita", "here", "sign in")


@pytest.fixture
def passes(ledger):
    add_people(ledger, "rita")
    return ledger.passes


def test_a_session_ends_when_idle_though_its_page_refreshes_itself(passes, clock):
    secret, alive = passes.issue("rita", SESSION_SECONDS, None, ENTRY), []
    for active in (True, True, False, False):
        clock.now += 50
        alive.append(bool(passes.of_session(secret, 60, active=active)))
    assert alive == [True, True, True, False]


def test_sessions_and_tokens_expire_and_neither_is_the_other(passes, clock):
    session, token = (passes.issue("rita", 100, label, ENTRY) for label in (None, "script"))
    assert passes.of_token(token) and not passes.of_token(session)
    assert not passes.of_session(token, 1e6, active=True)
    clock.now += 101
    assert not passes.of_token(token) and not passes.of_session(session, 1e6, active=True)


def test_a_new_password_ends_sessions_and_only_its_hash_is_kept(ledger, passes):
    session = passes.issue("rita", 100, None, ENTRY)
    ledger.accounts.change("rita", ENTRY, password="another café")
    assert not passes.of_session(session, 100, active=True)
    assert ledger.accounts.verify("RITA", "another cafe\u0301", "here")
    assert ledger.database.rows(text("SELECT password FROM accounts"))[0][0].startswith("$argon2id")


def test_throttling_passes_and_spares_the_owner_elsewhere(ledger, passes, clock):
    assert not any(ledger.accounts.verify("rita", "guess", "there") for _ in range(5))
    with pytest.raises(ThrottledError):
        ledger.accounts.verify("rita", PASSWORD, "there")
    assert ledger.accounts.verify("rita", PASSWORD, "here")
    clock.now += THROTTLE_SECONDS + 1
    assert ledger.accounts.verify("rita", PASSWORD, "there")


def test_a_burst_is_one_entry(ledger, clock):
    ledger.audit.record(Entry("sam", "there", "sign in"))
    for seconds in (0, 5, 6):
        clock.now += seconds
        with ThreadPoolExecutor(4) as requests:
            list(requests.map(ledger.audit.record_once, [ENTRY] * 4, [10] * 4))
    assert [one.at for one in ledger.audit.page("rita", "", None, 9)] == [1011, 1000]


@pytest.mark.parametrize("change", ["DELETE FROM audit", "UPDATE audit SET account = 'other'"])
def test_the_database_refuses_to_change_the_audit_log(ledger, change):
    ledger.audit.record(ENTRY)
    with pytest.raises(exc.DBAPIError, match="append-only"), ledger.database.write(None) as db:
        db.execute(text(change))
    assert [one.account for one in ledger.audit.page("", "", None, 9)] == ["rita"]


@pytest.mark.slow
def test_the_identity_providers_groups_give_the_role(serve, tmp_path):
    (secret := tmp_path / "secret").write_text(f"{SECRET}\n")
    with closing(Provider()) as provider:
        oidc = {"issuer": provider.issuer, "client_id": CLIENT, "client_secret_file": str(secret)}
        oidc["roles"], port = {"radiologist": "rad"}, free_port()
        flags = ["--role", "console", "--http-port", port]
        service = serve(*flags, oidc=oidc, console_url=f"http://127.0.0.1:{port}")
        service.http_port = port
        service.wait_ready()

        def way_back(person, **claims):
            there = person.get("/sign-in/oidc?to=/status").headers["Location"]
            usual = {"sub": "1", "name": "Ina Idp", "groups": ["staff", "rad"]}
            return provider.way_back(there, **usual | claims)

        ina, nobody = Person(service), Person(service)
        assert ina.get(way_back(ina)).headers["Location"] == "/status"
        assert "Ina Idp" in ina.get("/upload").text and ina.get("/users").status_code == 403
        assert nobody.get(way_back(nobody, sub="2", groups=["staff"])).status_code == 403
        assert nobody.get(way_back(Person(service))).status_code == 401, "another's flow"
        for wrong in (
            {"key": RSAKey.generate_key(2048)},
            {"iss": "https://other.example"},
            {"aud": "other"},
            {"nonce": "other"},
            {"exp": 1},
        ):
            assert nobody.get(way_back(nobody, **wrong)).status_code == 401, wrong
        assert nobody.get("/api/studies").status_code == 401
