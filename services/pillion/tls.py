"""TLS from the one certificate and the one list of authorities in the settings."""

import ssl
from typing import Any

from pillion.config import ConfigError, Settings


class _LateHandshake(ssl.SSLContext):
    """Otherwise one silent caller would hold up the thread that accepts all others."""

    def wrap_socket(self, *arguments: Any, **options: Any) -> ssl.SSLSocket:
        options["do_handshake_on_connect"] = False
        return super().wrap_socket(*arguments, **options)


def server_context(settings: Settings) -> ssl.SSLContext:
    """Every caller must show a certificate from the site's authority."""
    context = _LateHandshake(ssl.PROTOCOL_TLS_SERVER)
    context.verify_mode = ssl.CERT_REQUIRED
    return _loaded(context, settings)


def client_context(settings: Settings) -> ssl.SSLContext:
    """It checks the server's name. Without an authority of the site's, the system's are trusted."""
    return _loaded(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), settings)


def _loaded(context: ssl.SSLContext, settings: Settings) -> ssl.SSLContext:
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    failing = "tls_authority"
    try:
        if settings.tls_authority:
            context.load_verify_locations(settings.tls_authority)
        else:
            context.load_default_certs()
        failing = "tls_certificate and tls_key"
        if settings.tls_certificate:
            context.load_cert_chain(settings.tls_certificate, settings.tls_key, password=b"")
    except OSError as error:
        problem = f"{failing}: expected readable PEM without a passphrase ({error.strerror})"
        raise ConfigError(problem) from None
    return context
