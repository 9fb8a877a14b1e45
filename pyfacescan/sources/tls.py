"""Which certificate a camera may show. FFmpeg checks it, or for HTTPS Python, which also tells why it failed."""

from __future__ import annotations

import atexit
import re
import socket
import ssl
import sys
import tempfile
from functools import cache
from pathlib import Path

from .address import Address
from .camera import Camera

_PEM = re.compile(r"-----BEGIN CERTIFICATE-----.+?-----END CERTIFICATE-----", re.DOTALL)
_CONNECT_SECONDS = 5.0


class Trust:
    def __init__(self, address: Address, camera: Camera) -> None:
        self.trouble = ""
        """What was wrong with the certificate at the last failure, if anything."""
        self._address, self._verifies, self._file = address, camera.verify_tls is not False, camera.ca_file
        self._pinned: bytes | None = None
        self._pinned_name: str | None = None
        if not (self._verifies and self._file and (address.is_tls or address.family == "http")):
            return
        if sys.platform == "win32" and address.family != "http":
            raise ValueError("FFmpeg on Windows ignores --ca-file; add the certificate to the system's trusted roots")
        if not Path(self._file).is_file():
            raise ValueError(f"there is no certificate file {self._file}")
        try:
            ssl.create_default_context(cafile=self._file)
        except ssl.SSLError:
            raise ValueError(f"{self._file} holds no certificate in PEM form") from None

    def options(self) -> dict[str, str]:
        """FFmpeg's."""
        if not self._verifies:
            return {"tls_verify": "0"}
        options = {"tls_verify": "1", "ca_file": self._file or _system_file(), "verifyhost": self._pinned_name}
        return {key: value for key, value in options.items() if value}

    def context(self) -> ssl.SSLContext:
        """Python's."""
        context = ssl.create_default_context(cafile=None if self._pinned else self._file, cadata=self._pinned)
        context.verify_flags = ssl.VERIFY_X509_PARTIAL_CHAIN
        context.check_hostname = self._verifies and not self._pinned
        if not self._verifies:
            context.verify_mode = ssl.CERT_NONE
        return context

    def learn_from_failure(self) -> bool:
        """Look at the camera's certificate. True says that it is the user's own, and is accepted from now on."""
        self.trouble = ""
        if not self._verifies:
            return False
        context = ssl.create_default_context(cafile=self._file)
        context.check_hostname = not self._file
        context.verify_flags = ssl.VERIFY_X509_PARTIAL_CHAIN
        host, port = self._address.host.strip("[]"), self._address.port
        try:
            with (
                socket.create_connection((host, port), _CONNECT_SECONDS) as plain,
                context.wrap_socket(plain, server_hostname=host) as secure,
            ):
                certificate, fields = secure.getpeercert(binary_form=True), secure.getpeercert()
        except ssl.SSLCertVerificationError as error:
            self.trouble = f"the camera's certificate is not trusted ({error.verify_message.rstrip('.')}); " + (
                f"check that {self._file} is its current one"
                if self._file
                else "if the camera signs its own, give that with --ca-file, or turn the check off with --no-verify-tls"
            )
            return False
        except ssl.SSLError:
            self.trouble = "the camera does not speak TLS on this port, or only an outdated kind"
            return False
        except (OSError, UnicodeError):
            return False
        if not self._file:
            return False
        # Only the very certificate that the user gave may have any name: an authority signs for other hosts too.
        pinned = [ssl.PEM_cert_to_DER_cert(pem) for pem in _PEM.findall(Path(self._file).read_text("latin-1"))]
        if certificate not in pinned:
            self.trouble = "the camera's certificate is for another host; give that very certificate with --ca-file"
            return False
        before, self._pinned, self._pinned_name = self._pinned, certificate, _name_in(fields)
        if self._pinned_name is None:
            self.trouble = "the camera's certificate has no name at all, so only --no-verify-tls accepts it"
        return certificate != before


def _name_in(fields: ssl._PeerCertRetDictType | None) -> str | None:
    """A host name that the certificate is valid for."""
    found: dict[str, object] = dict(fields or {})
    pairs = [*found.get("subjectAltName", ()), *(pair for part in found.get("subject", ()) for pair in part)]  # type: ignore
    return next((name.replace("*", "x") for kind, name in pairs if kind in ("DNS", "IP Address", "commonName")), None)


def _system_file() -> str | None:
    """The FFmpeg in PyAV's wheels looks for certificates where the machine that built it kept them."""
    paths = ssl.get_default_verify_paths()
    return paths.cafile or (paths.capath and _bundle_of(paths.capath))


@cache
def _bundle_of(folder: str) -> str:
    """A folder of certificates as one file, which is all that FFmpeg takes."""
    paths = [path for path in Path(folder).iterdir() if re.fullmatch(r"[0-9a-f]{8}\.\d+", path.name) and path.is_file()]
    with tempfile.NamedTemporaryFile("w", suffix=".pem", delete=False) as bundle:
        bundle.writelines(f"{pem}\n" for path in paths for pem in _PEM.findall(path.read_text("latin-1")))
    atexit.register(Path(bundle.name).unlink, missing_ok=True)
    return bundle.name
