"""The guard against private addresses, and a size-limited GET that applies it."""

from __future__ import annotations

import asyncio
import re
import socket
from collections.abc import Collection, Mapping
from contextlib import aclosing, suppress
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import TYPE_CHECKING
from urllib.parse import urljoin, urlsplit

from tallyrun.errors import TallyrunError

if TYPE_CHECKING:
    import httpx2

MAX_BYTES = 10 * 2**20
MAX_REDIRECTS = 10

Address = IPv4Address | IPv6Address

_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# Not public, though `is_global` says so: protocol assignments, and Azure's host agent.
_ALSO_PRIVATE = (ip_network("192.0.0.0/24"), ip_network("168.63.129.16/32"))
_CREDENTIALS = ("authorization", "cookie")


class FetchError(TallyrunError):
    """A URL was refused, or gave no whole answer within the limits."""


class PrivateAddress(FetchError):
    """A host is not on the open internet, and was not allowed."""


@dataclass(frozen=True)
class Page:
    url: str  # after redirects
    status: int  # any status is an answer: 304 and 404 are for the caller to judge
    headers: Mapping[str, str]  # by lower-case name
    body: bytes
    charset: str | None  # as the Content-Type header states it


def is_public(address: Address) -> bool:
    """Whether an address is on the open internet, looking inside IPv6 forms of IPv4."""
    if isinstance(address, IPv4Address):
        special = address.is_multicast or any(address in each for each in _ALSO_PRIVATE)
        return address.is_global and not special
    if address in _NAT64:
        return is_public(IPv4Address(address.packed[-4:]))
    if inner := address.ipv4_mapped or address.sixtofour:
        return is_public(inner)
    return address.is_global and address in _GLOBAL_UNICAST


def is_loopback(host: str) -> bool:
    """Whether a host is `localhost` or a loopback address. DNS is not asked."""
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host.lower() == "localhost"


async def private_host(url: str, *, look_up: bool = True) -> str | None:
    """Why this URL must not be fetched, if so. A host that cannot be looked up is refused too.

    Without `look_up`, only its spelling counts.
    """
    try:
        if look_up or _spelled(_host(url)):
            await _addresses(url, private=False)
    except FetchError as error:
        return str(error)
    return None


async def get(
    url: str,
    *,
    headers: Mapping[str, str] = {},
    private: bool | Collection[str] = False,
    timeout: float = 30,
    max_bytes: int = MAX_BYTES,
) -> Page:
    """Fetch a URL, or raise FetchError. `private` allows private addresses: all, or these hosts'.

    `timeout` covers everything, and `max_bytes` counts the body after decompression.
    """
    import httpx2

    try:
        async with asyncio.timeout(timeout):
            for _ in range(MAX_REDIRECTS + 1):
                page = await _get_once(url, headers, await _addresses(url, private), max_bytes)
                if page.status not in (301, 302, 303, 307, 308) or "location" not in page.headers:
                    return page
                url = urljoin(url, page.headers["location"])
                if urlsplit(url)[:2] != urlsplit(page.url)[:2]:
                    headers = {k: v for k, v in headers.items() if k.lower() not in _CREDENTIALS}
    except TimeoutError:
        raise FetchError(f"{url} did not answer within {timeout:g} seconds.") from None
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
        raise FetchError(f"Cannot fetch {url}: {str(error) or type(error).__name__}") from None
    raise FetchError(f"{url} redirects more than {MAX_REDIRECTS} times.")


def _host(url: str) -> str:
    """A URL's host in ASCII. Refuses what other parsers might read as another host."""
    with suppress(ValueError):
        parts = urlsplit(url)
        plain = not re.search(r"[\\\s]", parts.netloc) and not re.search(r"[\x00-\x1f]", url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and plain:
            host = parts.hostname.encode("idna").decode().removesuffix(".")
            if re.fullmatch(r"[\w.:-]+", host):
                return host
    raise FetchError(f"{url!r} is not a valid http or https URL.")


async def _addresses(url: str, private: bool | Collection[str]) -> list[Address]:
    host = _host(url)
    addresses = await _resolve(host)
    allowed = private if isinstance(private, bool) else host in private
    if not allowed and not all(map(is_public, addresses)):
        raise PrivateAddress(f"{host} is a private address.")
    return addresses


def _spelled(host: str) -> list[Address]:
    with suppress(ValueError):
        return [ip_address(host)]
    with suppress(OSError):
        return [IPv4Address(socket.inet_aton(host))]  # 127.1, 0x7f000001, 0177.0.0.1
    if f".{host}".endswith(".localhost"):  # loopback in browsers, whatever DNS says
        return [ip_address("127.0.0.1"), ip_address("::1")]
    return []


async def _resolve(host: str) -> list[Address]:
    if spelled := _spelled(host):
        return spelled
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise FetchError(f"The host {host} was not found.") from None
    return list(dict.fromkeys(ip_address(each[4][0]) for each in found))


async def _get_once(
    url: str, headers: Mapping[str, str], addresses: list[Address], max_bytes: int
) -> Page:
    import httpx2

    # A bare transport follows no redirect and uses no proxy, which would look the name up again.
    async with (
        httpx2.AsyncHTTPTransport() as transport,
        aclosing(await _send(transport, url, headers, addresses)) as response,
    ):
        body = bytearray()
        async for chunk in response.aiter_bytes():  # decompressed a megabyte at a time
            body += chunk
            if max(len(body), response.num_bytes_downloaded) > max_bytes:
                raise FetchError(f"{url} is larger than {max_bytes:,} bytes.")
    status, charset = response.status_code, response.charset_encoding
    return Page(url, status, dict(response.headers), bytes(body), charset)


async def _send(
    transport: httpx2.AsyncHTTPTransport,
    url: str,
    headers: Mapping[str, str],
    addresses: list[Address],
) -> httpx2.Response:
    """Connect to an address that was checked, never to the name, which may since have changed."""
    import httpx2

    named = httpx2.URL(url)
    sent = httpx2.Headers({"User-Agent": "tallyrun", "Accept": "*/*", "Accept-Encoding": "gzip"})
    sent.update({**headers, "Host": named.netloc.decode()})
    extensions = {"sni_hostname": named.raw_host.decode(), "timeout": {"connect": 10}}

    async def to(address: Address) -> httpx2.Response:
        pinned = named.copy_with(host=str(address))
        request = httpx2.Request("GET", pinned, headers=sent, extensions=extensions)
        return await transport.handle_async_request(request)

    for address in addresses[:-1]:
        with suppress(httpx2.ConnectError, httpx2.ConnectTimeout):
            return await to(address)
    return await to(addresses[-1])
