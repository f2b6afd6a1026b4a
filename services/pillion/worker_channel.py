"""A gRPC channel to a worker, and the question whether it is well."""

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from pillion.config import Settings
from pillion.tls import client_context

_OPTIONS = [
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 200),
    ("grpc.enable_http_proxy", 0),  # a site's web proxy must never see the images
]


def uses_tls(address: str, settings: Settings) -> bool:
    return settings.worker_tls and not address.startswith("unix:")


def open_channel(address: str, settings: Settings) -> grpc.Channel:
    if not uses_tls(address, settings):
        return grpc.insecure_channel(address, _OPTIONS)
    client_context(settings)  # it says what is wrong with a file, and gRPC would not
    files = settings.tls_authority, settings.tls_key, settings.tls_certificate
    credentials = grpc.ssl_channel_credentials(*(file.read_bytes() for file in files if file))
    return grpc.secure_channel(address, credentials, _OPTIONS)


def is_serving(channel: grpc.Channel, service: str = "", seconds: float = 2) -> bool:
    try:
        request = health_pb2.HealthCheckRequest(service=service)
        reply = health_pb2_grpc.HealthStub(channel).Check(request, timeout=seconds)
    except grpc.RpcError:
        return False
    return bool(reply.status == health_pb2.HealthCheckResponse.SERVING)
