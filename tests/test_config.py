import re
from pathlib import Path

import pytest

from pillion.config import ConfigError, Destination, Settings, load_settings


def test_flags_beat_variables_and_variables_beat_the_file(tmp_path, monkeypatch):
    file = tmp_path / "pillion.yaml"
    file.write_text("port: 1\nhttp-port: 1\nquiet_seconds: 1\nallowed_senders: [A]\n")
    monkeypatch.setenv("PILLION_PORT", "2")
    monkeypatch.setenv("PILLION_HTTP_PORT", "2")
    monkeypatch.setenv("PILLION_PACS", "ARCHIVE@[::1]:104")
    monkeypatch.setenv("PILLION_ALLOWED_SENDERS", "B, C@192.0.2.0/24")
    settings = load_settings(file, port=3, http_port=None)
    assert (settings.port, settings.http_port, settings.quiet_seconds) == (3, 2, 1)
    assert settings.pacs == Destination("ARCHIVE", "::1", 104)
    assert [sender.ae_title for sender in settings.allowed_senders] == ["B", "C"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    (tmp_path / "file").write_bytes("# Klinik Süd\r\npacs: A@host:104\r\n".encode(encoding))
    assert load_settings(tmp_path / "file").pacs == Destination("A", "host", 104)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("host: 192.0.2.1", "needs a list of allowed senders"),
        ("pacs: localhost", "pacs: expected AET@HOST:PORT"),
        ("prot: 104", "prot: no such setting"),
        ("port: 70000", "port: .*65535"),
        ("ae_title: SEVENTEEN_LETTERS", "1 to 16"),
        ("broker: http://user:hunter2@host", "amqp://"),
        ("port: 1\nbroker: [amqp://user:hunter2@host", "not valid YAML"),
        ("- a list", "setting: value"),
    ],
)
def test_mistakes_are_named_without_secrets(tmp_path, text, message):
    (tmp_path / "file").write_text(text)
    with pytest.raises(ConfigError, match=message) as error:
        load_settings(tmp_path / "file")
    assert "hunter2" not in str(error.value)


def test_the_manual_lists_every_setting():
    manual = (Path(__file__).parents[1] / "docs/configuration.md").read_text()
    assert set(re.findall(r"^\| `(\w+)`", manual, re.M)) == set(Settings.model_fields)
