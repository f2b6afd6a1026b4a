import pytest

from pillion.config import ConfigError, load_settings
from pillion.config.peers import Node


def test_flags_beat_variables_and_variables_beat_the_file(tmp_path, monkeypatch):
    file = tmp_path / "pillion.yaml"
    file.write_text("port: 1\nhttp-port: 1\nquiet_seconds: 1\nallowed_senders: [A]\n")
    monkeypatch.setenv("PILLION_PORT", "2")
    monkeypatch.setenv("PILLION_HTTP_PORT", "2")
    monkeypatch.setenv("PILLION_PACS", "ARCHIVE@[::1]:104")
    monkeypatch.setenv("PILLION_ALLOWED_SENDERS", "B, C@192.0.2.0/24")
    settings = load_settings(file, port=3, http_port=None)
    assert (settings.port, settings.http_port, settings.quiet_seconds) == (3, 2, 1)
    assert settings.pacs == Node("ARCHIVE", "::1", 104)
    assert [sender.ae_title for sender in settings.allowed_senders] == ["B", "C"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    (tmp_path / "file").write_bytes("# Klinik Süd\r\npacs: A@host:104\r\n".encode(encoding))
    assert load_settings(tmp_path / "file").pacs == Node("A", "host", 104)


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
        ("rules: [{modality: CT, analyses: liver}]", "rule 1: liver is not one of brain"),
        ("rules: [{modalty: CT, analyses: []}]", "rules: rule 1: modalty: no such setting"),
        ("rules: [{modality: CT, destinations: vna}]", "vna is not one of pacs"),
        ("destinations: {vna: 'https://me:hunter2@vna/'}", "vna: url: .*authorization_file"),
        (
            "destinations: {a: 'A@a:1'}\nrules: [{called_ae: A, destinations: a}]",
            "would wait for pacs",
        ),
        ("dicom_tls: true", "need tls_certificate"),
        ("database: mysql://me:hunter2@host", "postgresql://"),
        ("broker_file: /no/such/file", "cannot read /no/such/file"),
        ("- a list", "setting: value"),
    ],
)
def test_mistakes_are_named_without_secrets(tmp_path, text, message):
    (tmp_path / "file").write_text(text)
    with pytest.raises(ConfigError, match=message) as error:
        load_settings(tmp_path / "file")
    assert "hunter2" not in str(error.value)


def test_secrets_come_from_files_too(tmp_path, monkeypatch):
    (tmp_path / "broker").write_text("amqp://me:hunter2@host/\r\n")
    (tmp_path / "database").write_text("postgresql://me:hunter2@host/db\n")
    (tmp_path / "file").write_text(f"broker_file: {tmp_path / 'broker'}")
    monkeypatch.setenv("PILLION_DATABASE_FILE", str(tmp_path / "database"))
    settings = load_settings(tmp_path / "file")
    assert settings.broker.get_secret_value() == "amqp://me:hunter2@host/"
    assert settings.database.get_secret_value().endswith("/db")
    assert "hunter2" not in repr(settings)
