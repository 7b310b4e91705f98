"""An HTTP address that takes JSON. Its path and credentials are secrets, and are never shown."""

import base64
import re
import urllib.error
import urllib.request
from http.client import HTTPException
from typing import Any, NamedTuple
from urllib.parse import quote, unquote, urlsplit

TIMEOUT_SECONDS = 10.0
REFUSALS = (400, 413, 422)  # of the message itself, so that sending it again cannot help
_LOOPBACK = re.compile(r"localhost|127(?:\.\d+){3}|::1")


class Failure(NamedTuple):
    cause: str
    is_final: bool = False


class Address:
    """
    >>> print(Address("https://ann:pw@chat.example:8443/hooks/T0K3N?key=1"))
    https://chat.example:8443
    """

    def __init__(self, url: str, path: str = "") -> None:
        """`path` is added to the URL's own, unless that ends with it."""
        try:
            parts = urlsplit(url.strip())
            is_usable = parts.scheme in ("http", "https") and parts.port != 0
        except ValueError:
            is_usable = False
        if not (is_usable and parts.hostname):
            raise ValueError("write it as http://HOST[:PORT][/PATH], or with https")
        credentials, _, host = parts.netloc.rpartition("@")
        self._shown = f"{parts.scheme}://{host}"
        path = parts.path.rstrip("/").removesuffix(path) + path if path else parts.path
        target = f"{path}?{parts.query}" if parts.query else path
        self._url = self._shown + quote(target, safe="%/?:@!$&'()*+,;=")
        self._headers = {"Content-Type": "application/json", "User-Agent": "streamlof"}
        if credentials:
            pair = unquote(f"{parts.username}:{parts.password or ''}").encode()
            self._headers["Authorization"] = f"Basic {base64.b64encode(pair).decode()}"
        proxies = urllib.request.ProxyHandler({} if _LOOPBACK.fullmatch(parts.hostname) else None)
        self._opener = urllib.request.build_opener(proxies, _NoRedirects)

    def __str__(self) -> str:
        return self._shown

    def post(self, body: bytes) -> Failure | None:
        try:
            request = urllib.request.Request(self._url, body, self._headers)
            self._opener.open(request, timeout=TIMEOUT_SECONDS).close()
        except urllib.error.HTTPError as error:
            error.close()
            return Failure(f"status {error.code}", error.code in REFUSALS)
        except OSError as error:
            cause = getattr(error, "reason", error)
            return Failure(getattr(cause, "strerror", None) or str(cause))
        except (HTTPException, ValueError) as error:  # their text may quote the URL
            return Failure(type(error).__name__)
        return None


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """urllib would follow with a GET, and the message would be lost without a word."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None
