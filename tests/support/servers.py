"""The real servers that Pillion works with, each on loopback and in a folder of its own."""

import json
import os
import socket
import subprocess
import uuid
from contextlib import suppress
from io import BytesIO
from pathlib import Path

import boto3
import pika
import psycopg
import pydicom
from botocore.config import Config

from pillion.demo.pacs import free_port
from pillion.dicom.instances import encode
from tests.support.processes import Process, answers, http, wait_until

TOOLS = Path(__file__).parents[2] / ".tools/conda/bin"
PARTS = ("master", "volume", "filer", "s3")  # of SeaweedFS


def succeeds(attempt):
    with suppress(Exception):
        attempt()
        return True
    return False


class Orthanc(Process):
    def __init__(self, folder, **more):
        http_port, dicom_port = free_port(), free_port()
        self.url, self.address = f"http://127.0.0.1:{http_port}", f"PACS@127.0.0.1:{dicom_port}"
        config = {
            "StorageDirectory": str(folder / "orthanc"),
            "IndexDirectory": str(folder / "orthanc"),
            "HttpPort": http_port,
            "DicomPort": dicom_port,
            "DicomAet": "PACS",
            "RemoteAccessAllowed": False,
            "Plugins": ["/usr/share/orthanc/plugins/libOrthancDicomWeb.so"],
            "DicomWeb": {"Enable": True, "Root": "/dicom-web/"},
        }
        (folder / "orthanc.json").write_text(json.dumps(config | more))
        command = ["/usr/sbin/Orthanc", folder / "orthanc.json"]
        super().__init__(command, folder / "orthanc.log", {"TCP_NODELAY": "1"})
        self.wait_ready()

    def wait_ready(self):
        wait_until(lambda: answers(f"{self.url}/system"), "Orthanc")

    def call(self, path, body, method="POST"):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        return json.loads(http(self.url + path, data, method) or "null")

    def upload(self, datasets):
        return [self.call("/instances", encode(dataset))["ID"] for dataset in datasets]

    def push(self, instance_ids, port, **more):
        modality = {"AET": "PILLION", "Host": "127.0.0.1", "Port": port}
        self.call("/modalities/pillion", modality | more, "PUT")
        self.call("/modalities/pillion/echo", {})
        sent = self.call("/modalities/pillion/store", instance_ids)
        assert sent["FailedInstancesCount"] == 0

    def results(self, study_uid):
        query = {"StudyInstanceUID": study_uid, "Manufacturer": "Pillion"}
        found = self.call("/tools/find", {"Level": "Instance", "Query": query})
        return [pydicom.dcmread(BytesIO(http(f"{self.url}/instances/{one}/file"))) for one in found]


class RabbitMQ:
    """One node, or a cluster. `settings` are more lines of rabbitmq.conf."""

    def __init__(self, folder, count=1, settings=""):
        epmd_port, self.ports = free_port(), [free_port() for _ in range(count)]
        self.url = f"amqp://guest:guest@127.0.0.1:{self.ports[0]}/"
        (folder / "plugins").write_text("[].")
        (folder / ".erlang.cookie").write_text("COOKIE")
        (folder / ".erlang.cookie").chmod(0o400)
        self.epmd = Process(
            ["epmd", "-address", "127.0.0.1", "-port", epmd_port], folder / "epmd.log"
        )
        self.shared = {"HOME": str(folder), "ERL_EPMD_PORT": str(epmd_port)}
        if count > 1:
            settings += "cluster_formation.peer_discovery_backend = classic_config\n"
            for number in range(count):
                settings += (
                    f"cluster_formation.classic_config.nodes.{number + 1} = n{number}@localhost\n"
                )
        self.nodes = []
        for number in range(count):  # in turn: each joins those before it
            self.nodes.append(self._node(folder, number, settings))
            self.wait_ready()

    def _node(self, folder, number, settings):
        (config := folder / f"rabbitmq-{number}.conf").write_text(
            f"listeners.tcp.1 = 127.0.0.1:{self.ports[number]}\n"
            f"distribution.listener.interface = 127.0.0.1\n{settings}"
        )
        environment = {
            "RABBITMQ_NODENAME": f"n{number}@localhost",
            "RABBITMQ_DIST_PORT": free_port(),
            "RABBITMQ_CONFIG_FILE": config,
            "RABBITMQ_MNESIA_BASE": folder / "mnesia",
            "RABBITMQ_LOG_BASE": folder / "log",
            "RABBITMQ_ENABLED_PLUGINS_FILE": folder / "plugins",
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": "-start_epmd false +sbwt none",
        }
        environment = self.shared | {name: str(value) for name, value in environment.items()}
        server = ["/usr/lib/rabbitmq/bin/rabbitmq-server"]
        return Process(server, folder / f"rabbitmq-{number}.log", environment)

    def connect(self, number=0):
        socket.create_connection(("127.0.0.1", self.ports[number])).close()  # pika leaks if refused
        return pika.Connection(pika.ConnectionParameters("127.0.0.1", self.ports[number]))

    def wait_ready(self):
        for number in range(len(self.nodes)):
            wait_until(lambda n=number: succeeds(lambda: self.connect(n).close()), "RabbitMQ")

    def leader(self, queue):
        """The number of the node that leads this quorum queue."""
        command = ["/usr/lib/rabbitmq/bin/rabbitmqctl", "-n", "n0@localhost", "-q", "list_queues"]
        listed = subprocess.check_output([*command, "name", "leader"], env=os.environ | self.shared)
        return int(dict(line.split() for line in listed.decode().splitlines())[queue][1])

    def start(self):
        for node in self.nodes:
            node.start()
        self.wait_ready()

    def kill(self):
        for node in self.nodes:
            node.kill()

    def close(self):
        self.kill()
        self.epmd.kill()


class PostgreSQL(Process):
    def __init__(self, folder):
        self.bin, self.port = max(Path("/usr/lib/postgresql").glob("*/bin")), free_port()
        # It refuses to run as root, so it is shown another id.
        user = ["unshare", "--map-user=1", "--map-group=1"] if os.geteuid() == 0 else []
        initdb = [
            *user,
            self.bin / "initdb",
            "--no-sync",
            "-U",
            "pillion",
            "-E",
            "UTF8",
            folder / "pg",
        ]
        subprocess.run(initdb, check=True, capture_output=True)
        options = ["-p", self.port, "-h", "127.0.0.1", "-k", "", "-D", folder / "pg"]
        super().__init__([*user, self.bin / "postgres", *options], folder / "postgresql.log")
        self.wait_ready()

    def url(self, name="postgres"):
        return f"postgresql://pillion:secret@127.0.0.1:{self.port}/{name}"

    def wait_ready(self):
        wait_until(lambda: succeeds(lambda: psycopg.connect(self.url()).close()), "PostgreSQL")

    def new_database(self):
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {(name := f'd{uuid.uuid4().hex}')}")
        return self.url(name)

    def kill(self):
        """Its children make groups of their own. SIGQUIT ends them all with no checkpoint."""
        self.process.send_signal(3)
        self.process.wait()


class SeaweedFS(Process):
    """An S3 server. Its `credentials` let a process sign in to it."""

    def __init__(self, folder):
        self.credentials = {
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "testsecret",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        keys = [{"accessKey": "test", "secretKey": "testsecret"}]
        identity = {"name": "t", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        (folder / "weed").mkdir()
        ports = {f"{part}.port{kind}": free_port() for part in PARTS for kind in ("", ".grpc")}
        command = [TOOLS / "weed", "server", f"-dir={folder / 'weed'}", "-ip=127.0.0.1"]
        command += [
            "-ip.bind=127.0.0.1",
            "-master.telemetry=false",
            "-master.volumeSizeLimitMB=256",
        ]
        command += [
            "-s3",
            f"-s3.config={folder / 's3.json'}",
            "-s3.port.iceberg=0",
            "-volume.max=200",
        ]
        command += [f"-{name}={port}" for name, port in ports.items()]
        super().__init__(command, folder / "weed.log")
        self.endpoint = f"http://127.0.0.1:{ports['s3.port']}"
        self.client = boto3.client(
            "s3",
            "us-east-1",
            endpoint_url=self.endpoint,
            aws_access_key_id="test",
            aws_secret_access_key="testsecret",
            config=Config(retries={"total_max_attempts": 1}, read_timeout=5),
        )
        wait_until(lambda: succeeds(lambda: self.client.create_bucket(Bucket="pillion")), "S3")
        self.wait_ready()

    def wait_ready(self):
        probe = {"Bucket": "pillion", "Key": "ready", "Body": bytes(4096)}
        wait_until(lambda: succeeds(lambda: self.client.put_object(**probe)), "S3")

    def new_store(self):
        """The settings for an empty store."""
        return {"store": f"s3://pillion/{uuid.uuid4().hex}", "s3_endpoint": self.endpoint}
