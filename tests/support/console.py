"""The console as its users meet it: over HTTP, and in Chromium."""

import re
import shutil
from contextlib import contextmanager

import httpx
from playwright.sync_api import sync_playwright

from pillion.logs import study_id
from pillion.roles import UserRole
from pillion.state.audit import Entry

PASSWORD = "correct horse"
PEOPLE = {
    "ada": ("Ada Admin", UserRole.ADMINISTRATOR),
    "rita": ("Rita Röntgen", UserRole.RADIOLOGIST),
    "sam": ("Sam Second", UserRole.RADIOLOGIST),
    "gp": ("Gil Practice", UserRole.REFERRER),
    "otto": ("Otto Ops", UserRole.OPERATOR),
}


def add_people(ledger, *names):
    for name in names or PEOPLE:
        ledger.accounts.add(name, *PEOPLE[name], PASSWORD, Entry.of_command("add account"))


def page_of(images):
    return f"/studies/{study_id(images[0].StudyInstanceUID)}"


def field(page, name):
    return re.search(rf'name="{name}" value="([^"]*)"', page.text)[1]


class Person(httpx.Client):
    def __init__(self, service, name=None, **options):
        super().__init__(base_url=service.url(""), trust_env=False, timeout=60, **options)
        if name:
            assert self.sign_in(name).status_code == 303

    def sign_in(self, name, password=PASSWORD, **more):
        return self.submit("/sign-in", name=name, password=password, **more)

    @property
    def csrf(self):
        return field(self.get("/sign-in"), "csrf")

    def submit(self, path, **fields):
        return self.post(path, data={"csrf": self.csrf} | fields)

    def review(self, images, verdict, page=None, **fields):
        """`page` is the study's, as it was when the reader opened it."""
        page = page or self.get(page_of(images))
        action = re.search(r'action="([^"]*/review)"', page.text)[1]
        seen = {name: field(page, name) for name in ("replaces", "rules_seen")}
        return self.submit(action, verdict=verdict, **seen, **fields)

    def study(self, images):
        return self.get(f"/api/studies/{images[0].StudyInstanceUID}").json()

    def found(self, **filters):
        reply = self.get("/api/studies", params=filters).raise_for_status()
        return [study["patient_id"] for study in reply.json()["studies"]]

    def upload(self, data, **params):
        return self.put("/upload", content=data, params=params, headers={"X-CSRF-Token": self.csrf})


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


def fill_in(page, first, *others):
    """From the field in focus onwards, with Tab between them."""
    page.keyboard.type(first)
    for text in others:
        page.keyboard.press("Tab")
        page.keyboard.type(text)


def browse(browser, service, name, **options):
    """A laptop's window, signed in by keyboard. `page.faults` gets errors and outside requests."""
    page = browser.new_context(viewport={"width": 1366, "height": 768}, **options).new_page()
    page.faults = faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda one: one.url.startswith(service.url("/")) or faults.append(one.url))
    page.goto(service.url("/"))
    page.wait_for_selector("[name=name]:focus")
    fill_in(page, name, f"{PASSWORD}\n")
    page.wait_for_url(service.url("/"))
    return page
