"""Nothing here sends a packet beyond its own loopback servers: other addresses are only judged."""

import asyncio
import gzip
import itertools
import socket
import ssl
import subprocess
import time
import tracemalloc
from ipaddress import IPv6Address, ip_address

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.web_server import WebServer

from tallyrun.util import network
from tallyrun.util.network import FetchError


@pytest.fixture
def server():
    with WebServer({"/": (200, {}, b"hello")}) as server:
        yield server


@pytest.fixture(autouse=True)
def dns(monkeypatch):
    """Stands in for DNS. Each name has a list of answers, one for each look-up."""
    names, real = {}, socket.getaddrinfo

    def look_up(host, port, *args, **options):
        if host not in names:
            return real(host, port, type=socket.SOCK_STREAM, flags=socket.AI_NUMERICHOST)
        return [(0, socket.SOCK_STREAM, 0, "", (each, port)) for each in names[host].pop(0)]

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    return names


def why(url):
    return asyncio.run(network.private_host(url))


def get(url, **options):
    return asyncio.run(network.get(url, **options))


@pytest.mark.parametrize(
    "host",
    """127.0.0.1 127.1 2130706433 0x7f000001 0177.0.0.1 127.0.0.1. １２７。０。０。１ 0 0.0.0.0
    localhost LOCALHOST. app.localhost user:word@127.0.0.1:8080 10.1.2.3 172.16.0.1 192.168.0.1
    169.254.0.1 100.64.0.1 192.0.0.192 198.18.0.1 224.0.0.1 255.255.255.255 [::1] [::] [fe80::1]
    [fd00::1] [fec0::1] [ff0e::1] [::ffff:127.0.0.1] [::127.0.0.1] [64:ff9b::a00:1] [2002:7f00:1::]
    """.split(),  # noqa: SIM905
)
def test_a_private_address_is_known_in_any_spelling(host):
    assert "private address" in why(f"http://{host}/page")


@pytest.mark.parametrize(
    "url",
    [
        "file:///etc/hosts",
        "ftp://8.8.8.8/",
        "8.8.8.8/page",
        "",
        "http://",
        "http://[::1",
        "http://8.8.8.8:99999/",
        "http://127.0.0.1\\@8.8.8.8/",
        "http://%31%32%37.0.0.1/",
        "http://8.8.\n8.8/",
        f"http://{'a' * 70}.example/",
    ],
)
def test_what_is_not_plainly_http_is_refused(url):
    assert "not a valid http or https URL" in why(url)


@pytest.mark.parametrize("host", ["8.8.8.8", "[2606:4700::1111]", "[64:ff9b::808:808]"])
def test_a_public_address_is_allowed(host):
    assert why(f"HTTPS://{host}:8443/a page?q=한글") is None


def test_a_name_is_judged_by_all_its_addresses(dns):
    dns["public.test"], dns["mixed.test"] = [["8.8.8.8"]], [["8.8.8.8", "10.0.0.1"]]
    assert why("https://public.test/") is None
    assert why("https://mixed.test/") == "mixed.test is a private address."
    assert why("https://unknown.test/") == "The host unknown.test was not found."


@given(st.ip_addresses(v=4))
def test_wrapping_an_address_in_ipv6_changes_nothing(address):
    wrapped = [f"::ffff:{address}", f"64:ff9b::{address}", 0x2002 << 112 | int(address) << 80]
    for form in wrapped:
        assert network.is_public(IPv6Address(form)) == network.is_public(ip_address(address))


def test_get_sends_nothing_to_a_private_address(server):
    with pytest.raises(FetchError, match="private address"):
        get(server.url)
    assert server.seen == []


def test_get_passes_headers_and_gives_any_status(server):
    server.pages["/feed"] = (304, {"ETag": '"1"', "Content-Type": "text/xml; charset=euc-kr"}, b"")
    page = get(f"{server.url}/feed", headers={"If-None-Match": '"1"'}, private=True)
    assert (page.status, page.headers["etag"], page.charset) == (304, '"1"', "euc-kr")
    assert server.seen[0][1]["If-None-Match"] == '"1"'


def test_each_redirect_is_checked(server):
    server.pages["/go"] = (302, {"Location": server.url}, b"")
    with pytest.raises(FetchError, match=r"127\.0\.0\.1 is a private address"):
        get(f"http://localhost:{server.server_port}/go", private=["localhost"])
    assert [path for path, _ in server.seen] == ["/go"]


@pytest.mark.parametrize(
    ("location", "cause"),
    [("/go", "redirects more than"), ("file:///x", "not a valid"), ("http://[", "Cannot fetch")],
)
def test_a_bad_redirect_is_an_error(server, location, cause):
    server.pages["/go"] = (302, {"Location": location}, b"")
    with pytest.raises(FetchError, match=cause):
        get(f"{server.url}/go", private=True)


def test_credentials_do_not_follow_a_redirect_to_another_host(server):
    elsewhere = f"http://localhost:{server.server_port}/"
    server.pages |= {"/a": (301, {"Location": "b"}, b""), "/b": (307, {"Location": elsewhere}, b"")}
    page = get(f"{server.url}/a", headers={"Authorization": "word"}, private=True)
    assert (page.url, page.body) == (elsewhere, b"hello")
    assert [headers["Authorization"] for _, headers in server.seen] == ["word", "word", None]


def test_get_connects_to_the_address_that_it_checked(server, dns, monkeypatch):
    dns["rebinding.test"] = [["127.0.0.1"], ["127.0.0.2"]]
    with WebServer() as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        assert get(f"http://rebinding.test:{server.server_port}/", private=True).body == b"hello"
    assert dns["rebinding.test"] == [["127.0.0.2"]]
    assert server.seen[0][1]["Host"] == f"rebinding.test:{server.server_port}"
    assert proxy.seen == []


def test_the_certificate_must_match_the_name(dns, monkeypatch):
    subprocess.run(
        "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem "
        "-subj /CN=right.test -addext subjectAltName=DNS:right.test",
        shell=True,
        check=True,
        capture_output=True,
    )
    monkeypatch.setenv("SSL_CERT_FILE", "cert.pem")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("cert.pem", "key.pem")
    dns["right.test"], dns["wrong.test"] = [["127.0.0.1"]], [["127.0.0.1"]]
    with WebServer({"/": (200, {"Content-Length": "2"}, b"ok")}, tls) as server:
        assert get(f"https://right.test:{server.server_port}/", private=True).body == b"ok"
        with pytest.raises(FetchError, match="certificate"):
            get(f"https://wrong.test:{server.server_port}/", private=True)


def test_an_endless_body_is_refused(server):
    server.pages["/"] = (200, {}, itertools.repeat(b"x" * 2**16))
    with pytest.raises(FetchError, match="larger than"):
        get(server.url, private=True)


def test_the_size_limit_counts_decompressed_bytes(server):
    server.pages["/small"] = (200, {"Content-Encoding": "gzip"}, gzip.compress(b"hello"))
    server.pages["/"] = (200, {"Content-Encoding": "gzip"}, gzip.compress(bytes(50 * 2**20)))
    assert get(f"{server.url}/small", private=True).body == b"hello"
    tracemalloc.start()
    with pytest.raises(FetchError, match="larger than"):
        get(server.url, private=True, max_bytes=2**20)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * 2**20


def test_the_time_limit_covers_a_dripping_body(server):
    server.pages["/"] = (200, {}, (time.sleep(0.02) or b"x" for _ in itertools.count()))
    with pytest.raises(FetchError, match=r"within 0\.3 seconds"):
        get(server.url, private=True, timeout=0.3)


def test_a_server_that_has_gone_is_an_error():
    with WebServer() as server:
        pass
    with pytest.raises(FetchError, match="Cannot fetch"):
        get(server.url, private=True)
