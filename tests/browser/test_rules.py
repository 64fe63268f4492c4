"""What holds for a plain request holds for whatever a page does in the browser."""

import base64
import hashlib
import socket
import ssl

import pytest
import trustme

from tests.browser.apps import Reading, Seen, app, as_json, seen
from tests.site import Reply, links, redirect
from trotline import Click, Fill, LoggedOut, Request, Wait, follow, secret
from trotline.authoring.session import Credentials
from trotline.browser import Chromium
from trotline.browser.assets import Assets

ROBOTS = Reply("User-agent: *\nDisallow: /barred", type="text/plain")


@pytest.fixture(scope="module")
def browser(chromium_path):
    """The whole of Chromium, which has more ways to make a request than its headless shell."""
    browser = Chromium(chromium_path)
    yield browser
    browser.close()


def web_socket(hit):
    key = hit.headers["sec-websocket-key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
    accept = base64.b64encode(hashlib.sha1(key.encode()).digest())
    head = b"HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: %s\r\n\r\n" % accept
    hit.connection.sendall(head + b"\x81\x06pushed")
    hit.connection.recv(1)


def test_each_navigation_keeps_the_delay(fleet, serve):
    site = serve(
        {
            "/": app("location = '/moved'"),
            "/moved": redirect("/framed"),
            "/framed": app("", '<iframe src="/frame"></iframe><form action="/sent" method="post"><button>Go</button>'),
            "/frame": "",
            "/sent": app("say('sent')", links("/last")),
            "/last": app("say('last')"),
            "/favicon.ico": 404,
        }
    )
    fleet.crawl(Reading, url=site.url, delay=0.3, render=Click("button", optional=True))
    site.log[:] = [hit for hit in site.log if hit.path != "/favicon.ico"]
    assert site.paths() == ["/robots.txt", "/", "/moved", "/framed", "/frame", "/sent", "/last"]
    assert min(site.gaps()) > 0.25
    assert seen(fleet) == {"/sent": ["sent"], "/last": ["last"]}


def test_nothing_that_robots_txt_forbids_is_asked_for_and_no_popup_opens(fleet, serve):
    tags = '<iframe src="/barred/frame"></iframe><img src="/barred/img"><iframe src="/hop"></iframe>'
    script = "open('/popup'); fetch('/barred/data?key=1').catch(() => say('refused'))"
    routes = {"/": app(script, tags + links("/leaves")), "/leaves": app("location = '/barred/page'")}
    site = serve(routes | {"/robots.txt": ROBOTS, "/hop": redirect("/barred/hop")})
    run = fleet.crawl(Reading, url=site.url)
    assert set(site.paths()) - {"/favicon.ico"} == {"/robots.txt", "/", "/hop", "/leaves"}
    assert seen(fleet) == {"/": ["refused"]}
    assert fleet.errors()["/leaves"] == ("forbidden", "robots.txt forbids it")
    assert f"that robots.txt forbids, such as {site.url}/barred/data. " in run.notes[0]


def test_a_page_reaches_no_private_host_that_the_spider_did_not_name(fleet, serve):
    private, ear = serve({"*": ""}), socket.socket(type=socket.SOCK_DGRAM)
    ear.bind(("127.0.0.1", 0))
    by_name = private.url.replace("127.0.0.1", "localhost")
    tags = f"""<img src="{private.url}/img"><script src="{by_name}/js"></script><iframe src="{private.url}/frame">
        </iframe><link rel="stylesheet" href="/hop"><link rel="prefetch" href="{private.url}/prefetch">
        <script type="speculationrules">{{"prefetch": [{{"urls": ["{private.url}/speculation"]}}]}}</script>"""
    script = f"""
        const tries = `Promise.all([fetch('{private.url}/fetch').catch(() => 0),
            new Promise((done) => new WebSocket('ws://{private.host}/').onclose = done)])`;
        const worker = new Worker(URL.createObjectURL(new Blob([tries + '.then(() => postMessage(0))'])));
        const peer = new RTCPeerConnection({{iceServers: [{{urls: 'stun:127.0.0.1:{ear.getsockname()[1]}'}}]}});
        peer.createDataChannel(''); peer.setLocalDescription();
        open('{private.url}/popup'); navigator.sendBeacon('{private.url}/beacon');
        Promise.all([eval(tries), new Promise((done) => worker.onmessage = done)]).then(() => say('tried'));
    """
    routes = {"/": app(script, tags + links("/leaves")), "/leaves": app(f"location = '{private.url}/'")}
    site = serve(routes | {"/hop": redirect(private.url + "/hop")})
    run = fleet.crawl(Reading, url=site.url, hosts=["*"], render=Wait("p"))
    assert (seen(fleet), private.log) == ({"/": ["tried"]}, [])
    assert "its address is private" in fleet.errors()["/leaves"][1]
    assert "from a private address" in run.notes[0]
    with ear:
        ear.sendto(b"the first", ear.getsockname())
        assert ear.recv(100) == b"the first"


def test_headers_and_cookies_are_shared_with_plain_requests_and_with_no_other_host(fleet, serve):
    other = serve({"/data": as_json("theirs"), "/socket": web_socket})
    script = f"""say(document.cookie); document.cookie = 'script=2'; document.cookie = 'old=; max-age=0';
        get('/data').then(() => get('/hop')).then(say)
        .then(() => new WebSocket('ws://{other.host}/socket').onmessage = (event) => say(event.data))"""
    site = serve(
        {
            "/": Reply("", headers={"Set-Cookie": ["plain=1", "old=1", "hidden=1; HttpOnly"]}),
            "/app": app(script),
            "/data": as_json(0, **{"Set-Cookie": "fetched=3"}),
            "/hop": redirect(other.url + "/data"),
            "/after": "",
        }
    )

    class Mixed(Reading):
        render = False
        headers = {"X-Key": "ours", "Cookie": "given=0", "User-Agent": "Tester"}

        def parse(self, page):
            yield follow(Request("/app", render=Wait("p:nth-of-type(3)")), self.rendered)

        def rendered(self, page):
            yield Seen(path="/app", lines=page.texts("p"))
            yield follow("/after", self.after)

        def after(self, page):
            pass

    fleet.crawl(Mixed, url=site.url.replace("://", "://me:pw@"), hosts=[other.host])
    assert seen(fleet) == {"/app": ["plain=1; old=1", "theirs", "pushed"]}
    ours, theirs = site.hits("/data")[0].headers, other.hits("/data")[0].headers
    assert set(ours["cookie"].split("; ")) == {"given=0", "plain=1", "hidden=1", "script=2"}
    assert set(site.hits("/after")[0].headers["cookie"].split("; ")) == {*ours["cookie"].split("; "), "fetched=3"}
    assert (ours["x-key"], ours["authorization"]) == ("ours", "Basic bWU6cHc=")
    assert (theirs["user-agent"], theirs.keys() & {"x-key", "authorization", "cookie"}) == ("Tester", set())


def test_a_pages_requests_go_through_the_proxy(fleet, serve):
    site = serve()
    proxy = serve({f"{site.url}/": app("get('/data').then(say)"), f"{site.url}/data": as_json("by proxy")})
    fleet.crawl(Reading, url=site.url, proxy=proxy.url, render=Wait("p"))
    assert (seen(fleet), site.log) == ({"/": ["by proxy"]}, [])


def test_the_same_authorities_are_trusted(fleet, serve, monkeypatch, tmp_path):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "ca.pem"))
    site = serve({"/": app("get('/data').then(say)"), "/data": as_json("private CA")}, tls=tls)
    monkeypatch.setattr(fleet.browser._started(), "_assets", Assets())  # its connections read the setting once
    fleet.crawl(Reading, url=site.url)
    assert seen(fleet) == {"/": ["private CA"]}


def test_a_login_keeps_its_token_in_local_storage_and_is_made_again_when_that_expires(fleet, serve):
    tokens = iter(["one", "two"])
    form = "go.onclick = () => get('/token', {method: 'POST', body: pw.value}).then((t) => say(localStorage.token = t))"
    member = "get('/data', {headers: {authorization: localStorage.token}})"
    member += ".then((text) => text ? say(text) : document.title = 'Out')"
    site = serve(
        {
            "/login": app(form, '<input id="pw" type="password"><button id="go">Go</button>'),
            "/token": lambda hit: as_json(next(tokens) if hit.body == "pässword".encode() else ""),
            "/": app(member),
            "/data": lambda hit: as_json(hit.headers["authorization"] == valid and f"for {valid}"),
        }
    )

    class Member(Reading):
        def login(self, session):
            session.browse("/login", Fill("#pw", session.password), Click("#go"), Wait("p"))

        def check(self, page):
            if page.text("title") == "Out":
                raise LoggedOut

    fleet.credentials = Credentials("me", "pässword")
    for valid in ("one", "two"):
        assert fleet.crawl(Member, url=site.url).result.verdict == "complete"
        assert seen(fleet) == {"/": [f"for {valid}"]}
    assert len(site.hits("/token")) == 2


def test_a_listed_page_is_rendered_with_its_secrets_and_stored_without(fleet, serve, tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "k3y-0123456789")
    script = "fetch('/api').then(r => r.text()).then(say)"
    site = serve({"/": app(script), "/api": lambda hit: f"for {hit.headers['x-key']}"})
    (tmp_path / "list.txt").write_text(site.url)

    fleet.crawl(Reading, urls=str(tmp_path / "list.txt"), headers={"X-Key": secret("SHOP_KEY")})

    assert site.hits("/api")[0].headers["x-key"] == "k3y-0123456789"
    assert "for __secret.SHOP_KEY__" in repr(fleet.entities())
