import json
from contextlib import suppress
from io import BytesIO

import pika
import pydicom

from pillion.demo.pacs import free_port
from pillion.dicom.instances import encode
from tests.support.processes import Process, answers, http, wait_until


class Orthanc(Process):
    def __init__(self, folder):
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
        (folder / "orthanc.json").write_text(json.dumps(config))
        command = ["/usr/sbin/Orthanc", folder / "orthanc.json"]
        super().__init__(command, folder / "orthanc.log", {"TCP_NODELAY": "1"})
        wait_until(lambda: answers(f"{self.url}/system"), "Orthanc")

    def call(self, path, body, method="POST"):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        return json.loads(http(self.url + path, data, method) or "null")

    def upload(self, datasets):
        return [self.call("/instances", encode(dataset))["ID"] for dataset in datasets]

    def push(self, instance_ids, port):
        modality = {"AET": "PILLION", "Host": "127.0.0.1", "Port": port}
        self.call("/modalities/pillion", modality, "PUT")
        self.call("/modalities/pillion/echo", {})
        sent = self.call("/modalities/pillion/store", instance_ids)
        assert sent["FailedInstancesCount"] == 0

    def results(self, study_uid):
        query = {"StudyInstanceUID": study_uid, "Manufacturer": "Pillion"}
        found = self.call("/tools/find", {"Level": "Instance", "Query": query})
        return [pydicom.dcmread(BytesIO(http(f"{self.url}/instances/{one}/file"))) for one in found]


class RabbitMQ(Process):
    def __init__(self, folder):
        port, epmd_port = free_port(), free_port()
        self.url = f"amqp://guest:guest@127.0.0.1:{port}/"
        (folder / "rabbitmq.conf").write_text(
            f"listeners.tcp.1 = 127.0.0.1:{port}\ndistribution.listener.interface = 127.0.0.1\n"
        )
        (folder / "plugins").write_text("[].")
        self.epmd = Process(
            ["epmd", "-address", "127.0.0.1", "-port", epmd_port], folder / "epmd.log"
        )
        environment = {
            "HOME": folder,
            "ERL_EPMD_PORT": epmd_port,
            "RABBITMQ_NODENAME": "n0@localhost",
            "RABBITMQ_DIST_PORT": free_port(),
            "RABBITMQ_CONFIG_FILE": folder / "rabbitmq.conf",
            "RABBITMQ_MNESIA_BASE": folder / "mnesia",
            "RABBITMQ_LOG_BASE": folder / "log",
            "RABBITMQ_ENABLED_PLUGINS_FILE": folder / "plugins",
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": "-start_epmd false",
        }
        environment = {name: str(value) for name, value in environment.items()}
        super().__init__(
            ["/usr/lib/rabbitmq/bin/rabbitmq-server"], folder / "rabbitmq.log", environment
        )

    def start(self):
        super().start()
        wait_until(self._accepts, "RabbitMQ")

    def connect(self):
        return pika.Connection(pika.URLParameters(self.url))

    def _accepts(self):
        with suppress(Exception), self.connect():
            return True
        return False

    def close(self):
        self.kill()
        self.epmd.kill()
