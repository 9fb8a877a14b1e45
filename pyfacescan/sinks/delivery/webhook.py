"""Each event as an HTTP POST."""

from __future__ import annotations

import base64
import json
import ssl
import string
from contextlib import closing
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPSConnection, responses
from urllib.parse import quote

from ...pipeline.events import PUBLIC_KINDS, Event
from .. import Output
from .endpoint import Endpoint, secret, variable

_TIMEOUT_SECONDS = 10.0
# These are about the event itself, so trying it again would only hold up the later ones.
_REFUSALS = (400, 409, 413, 415, 422)


class Webhook(Output):
    takes = (Event,)
    retries = True

    def __init__(self, url: str) -> None:
        super().__init__("webhook")
        self._endpoint = endpoint = Endpoint.parse(url, "webhook", {"http": 80, "https": 443})
        self._tls = ssl.create_default_context() if endpoint.scheme == "https" else None
        self._path = quote("/" + endpoint.path.removeprefix("/"), string.punctuation, errors="surrogateescape")
        self._headers = {"Content-Type": "application/json", "User-Agent": "pyfacescan"}
        if token := secret("webhook", "TOKEN"):
            if not (token.isascii() and token.isprintable()):
                raise ValueError(f"{variable('webhook', 'TOKEN')} must be printable ASCII")
            self._headers["Authorization"] = f"Bearer {token}"
        elif endpoint.user:
            login = f"{endpoint.user}:{endpoint.password}".encode(errors="surrogateescape")
            self._headers["Authorization"] = f"Basic {base64.b64encode(login).decode()}"
        self._was_taken = False

    def accept(self, event: Event) -> bytes | None:
        return json.dumps(event.record()).encode() if event.kind in PUBLIC_KINDS else None

    def write(self, body: bytes) -> None:
        code = self._post(body)
        self._was_taken = code // 100 == 2
        if self._was_taken:
            return
        reason = f"{self._endpoint} answered {code} {responses.get(code, '')}".strip()
        if code in _REFUSALS:
            self.status.fail(reason)
            self.status.lose()
            return
        if code // 100 == 3:  # following it would take the login elsewhere, and most turn a POST into a GET
            reason += "; give the address that it leads to"
        elif code == HTTPStatus.UNAUTHORIZED:
            reason += f"; see {variable('webhook', 'TOKEN')}, or _USER and _PASSWORD"
        raise OSError(reason)

    def has_recovered(self) -> bool:
        return self._was_taken

    def _post(self, body: bytes) -> int:
        host, port = self._endpoint.host, self._endpoint.port
        connection = (
            HTTPSConnection(host, port, timeout=_TIMEOUT_SECONDS, context=self._tls)
            if self._tls
            else HTTPConnection(host, port, timeout=_TIMEOUT_SECONDS)
        )
        try:
            with closing(connection):
                connection.request("POST", self._path, body, self._headers)
                with connection.getresponse() as response:
                    return response.status
        except (OSError, HTTPException) as error:
            raise OSError(self._endpoint.explain(error)) from None
