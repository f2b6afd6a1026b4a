"""Helm against a real API server, and the part of a node that starts containers, as processes."""

import json
import re
import subprocess
from base64 import b64decode, b64encode
from pathlib import Path

import yaml

from pillion.demo.pacs import free_port
from tests.support.containers import Container, own_address, translated
from tests.support.processes import Process, wait_until
from tests.support.servers import TOOLS, succeeds

CHART = Path(__file__).parents[2] / "helm/pillion"
PRODUCTION = ("--values", CHART / "values-production.yaml")
OPERATORS = {
    "keda.sh/v1alpha1": ("ScaledObject", "TriggerAuthentication"),
    "monitoring.coreos.com/v1": ("ServiceMonitor", "PrometheusRule"),
}


def tool(name, *arguments, **options):
    command = [TOOLS / name, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)


def output(done):
    assert done.returncode == 0, done.stderr
    return done.stdout


def template(*flags, **values):
    arguments = "template", "pillion", CHART, "--namespace", "radiology", *flags, "--values", "-"
    return tool("helm", *arguments, input=json.dumps(values))


def render(*flags, **values):
    """The chart's objects, by kind and name."""
    objects = filter(None, yaml.safe_load_all(output(template(*flags, **values))))
    return {(one["kind"], one["metadata"]["name"]): one for one in objects}


class ApiServer:
    def __init__(self, folder):
        clients, peers, port = (free_port() for _ in range(3))
        url = f"http://127.0.0.1:{clients}"
        etcd = [TOOLS / "etcd", f"--data-dir={folder / 'etcd'}", f"--listen-client-urls={url}"]
        etcd += [f"--advertise-client-urls={url}", f"--listen-peer-urls=http://127.0.0.1:{peers}"]
        subprocess.run(["openssl", "genrsa", "-out", key := folder / "key", "2048"], check=True)
        (folder / "tokens.csv").write_text("test,admin,1,system:masters\n")
        flags = {
            "etcd-servers": url,
            "bind-address": "127.0.0.1",
            "advertise-address": "127.0.0.1",
            "endpoint-reconciler-type": "none",
            "secure-port": port,
            "cert-dir": folder,
            "token-auth-file": folder / "tokens.csv",
            "authorization-mode": "RBAC",
            "service-account-key-file": key,
            "service-account-signing-key-file": key,
            "service-account-issuer": "test",
        }
        server = [TOOLS / "kube-apiserver", *(f"--{name}={one}" for name, one in flags.items())]
        self.processes = [Process(etcd, folder / "etcd.log"), Process(server, folder / "api.log")]
        cluster = {"server": f"https://127.0.0.1:{port}", "certificate-authority": "apiserver.crt"}
        config = {
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": "test"}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        (folder / "kubeconfig").write_text(json.dumps(config))
        self.environment = {"HOME": str(folder), "KUBECONFIG": str(folder / "kubeconfig")}

    def kubectl(self, *arguments, **options):
        return output(tool("kubectl", *arguments, env=self.environment, **options))

    def create(self, *objects):
        listed = {"apiVersion": "v1", "kind": "List", "items": objects}
        self.kubectl("create", "--validate=false", "--filename=-", input=json.dumps(listed))

    def wait_ready(self):
        def ready():
            return succeeds(lambda: self.kubectl("get", "--raw=/readyz"))

        wait_until(lambda: self._listens() and ready(), "the API server")

    def _listens(self):
        return "Serving securely" in self.processes[1].log.read_text()

    def add_operator_kinds(self):
        """They take any fields: the operators' own schemas are not at hand."""
        self.create(*(_definition(api, kind) for api, kinds in OPERATORS.items() for kind in kinds))
        self.kubectl("wait", "--for=condition=Established", "crd", "--all")

    def close(self):
        for process in reversed(self.processes):
            process.kill()


def _definition(api, kind):
    (group, version), plural = api.split("/"), f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
        },
    }


class Namespace:
    """It enforces the restricted Pod Security level, and holds the release `pillion`."""

    def __init__(self, server, name, folder):
        self.server, self.name, self.folder = server, name, folder
        self.processes, self.hosts, self.hook_output = [], {}, None
        # Known beforehand, for the certificate.
        self.listener_address, self.console_address = own_address(), own_address()
        labels = {f"pod-security.kubernetes.io/{way}": "restricted" for way in ("enforce", "warn")}
        server.create(
            {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}
        )

    def kubectl(self, *arguments):
        return self.server.kubectl("--namespace", self.name, *arguments)

    def get(self, kind, *name):
        """None if it does not exist."""
        return json.loads(
            self.kubectl("get", kind, *name, "--ignore-not-found", "-ojson") or "null"
        )

    def add_secrets(self, secrets):
        self.server.create(
            *(
                {
                    "apiVersion": "v1",
                    "kind": "Secret",
                    "metadata": {"name": name, "namespace": self.name},
                    "data": {key: b64encode(text.encode()).decode() for key, text in data.items()},
                }
                for name, data in secrets.items()
            )
        )

    def helm(self, *arguments, hook=None):
        """Helm waits for a `hook`, given as kind and name, which is therefore run meanwhile."""
        log = self.folder / f"helm-{len(self.processes)}.log"
        command = [TOOLS / "helm", "--namespace", self.name, "--kubeconfig"]
        command += [self.server.environment["KUBECONFIG"], *arguments]
        self.processes.append(helm := Process(command, log, self.server.environment))
        if hook:
            found = wait_until(lambda: helm.process.poll() is not None or self.get(*hook), hook)
            assert found is not True, log.read_text()
            self._run_hook(found)
        assert helm.process.wait(120) == 0, log.read_text()
        assert "Warning" not in log.read_text(), log.read_text()
        return log.read_text()

    def _run_hook(self, hook):
        self.hook_output = self._start(hook["spec"].get("template", hook)["spec"]).wait_succeeds()
        status, now = {"phase": "Succeeded"}, hook["metadata"]["creationTimestamp"]
        if hook["kind"] == "Job":
            ends = [{"type": one, "status": "True"} for one in ("SuccessCriteriaMet", "Complete")]
            status = {"succeeded": 1, "startTime": now, "completionTime": now, "conditions": ends}
        patch = "--subresource=status", "--type=merge", "-p", json.dumps({"status": status})
        self.kubectl("patch", hook["kind"], hook["metadata"]["name"], *patch)

    def start_deployments(self):
        """One pod of each, by name, once its probes pass. Services then lead to them."""
        pods, services = {}, self.get("services")["items"]
        templates = {
            one["metadata"]["name"]: one["spec"]["template"]
            for one in self.get("deployments")["items"]
        }
        for name, pod in templates.items():
            pods[name] = self._start(pod["spec"])
        for name, pod in templates.items():
            (container,) = pod["spec"]["containers"]
            ports = {port["name"]: port["containerPort"] for port in container["ports"]}
            for kind in ("startup", "liveness", "readiness"):
                probe = container[f"{kind}Probe"]["httpGet"]
                pods[name].wait_answers(
                    ports[probe["port"]], probe["path"], probe["scheme"].lower()
                )
            for service in services:
                if service["spec"]["selector"].items() <= pod["metadata"]["labels"].items():
                    (port,) = service["spec"]["ports"]
                    host = f"{service['metadata']['name']}.{self.name}.svc:{port['port']}"
                    self.hosts[host] = f"{pods[name].address}:{ports[port['targetPort']]}"
        return pods

    def _start(self, pod):
        (container,) = pod["containers"]
        root = self.folder / f"pod-{len(self.processes)}"
        volumes = {volume["name"]: volume for volume in pod["volumes"]}
        mounts = {one["mountPath"]: volumes[one["name"]] for one in container["volumeMounts"]}
        # A socket's path must be short, so the machine's own /tmp stands in.
        assert "emptyDir" in mounts.pop("/tmp")
        listens = any(port["name"] == "dicom" for port in container.get("ports", []))
        address = self.console_address if "console" in container["args"] else own_address()
        address = self.listener_address if listens else address
        words = self.hosts | {": 0.0.0.0": f": {address}"}
        for path, volume in mounts.items():
            claim = volume.get("persistentVolumeClaim", {}).get("claimName")
            assert not claim or self.get("persistentvolumeclaim", claim)
            words[path] = self.folder / claim if claim else root / volume["name"]
        for path, volume in mounts.items():
            words[path].mkdir(parents=True, exist_ok=True)
            for name, text in self._files(volume).items():
                (words[path] / name).write_text(translated(text, words))
        variables = {
            name: address if value == "0.0.0.0" else translated(value, words)
            for name, value in self._variables(container).items()
        }
        command = [translated(part, words) for part in container["command"] + container["args"]]
        self.processes.append(Container(command, variables, address, root.with_suffix(".log")))
        return self.processes[-1]

    def _files(self, volume):
        if "configMap" in volume:
            return self.get("configmap", volume["configMap"]["name"])["data"]
        if "secret" not in volume:
            return {}
        data = self.secret(volume["secret"]["secretName"])
        return {one["path"]: data[one["key"]] for one in volume["secret"].get("items", [])} or data

    def _variables(self, container):
        variables = {}
        for source in container.get("envFrom", []):
            variables |= self.secret(source["secretRef"]["name"])
        for one in container["env"]:
            if "valueFrom" not in one:
                written = one.get("value", "")  # the API server leaves out an empty one
                value = re.sub(r"\$\((\w+)\)", lambda match: variables[match[1]], written)
                variables[one["name"]] = value
            elif reference := one["valueFrom"].get("secretKeyRef"):
                variables[one["name"]] = self.secret(reference["name"])[reference["key"]]
        return variables

    def secret(self, name):
        data = self.get("secret", name)["data"]
        return {key: b64decode(value).decode() for key, value in data.items()}

    def close(self):
        for process in self.processes:
            process.kill()
