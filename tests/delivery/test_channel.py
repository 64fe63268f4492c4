"""Digests for people, through the real Apprise to servers on loopback."""

import email
import email.policy
import socketserver
import sys
import threading

import pytest

from trotline.delivery.channel import Channel

HOSTILE = "<!channel> @everyone <https://evil.test|pay> [pay](https://evil.test) *bold* _it_ `x` <b>x</b>\nNew item: y"


@pytest.fixture
def channel(shop, hook):
    """Gives the title and text of each message since the last call."""
    shop.settings = [f'deliver = "json://{hook.host}"']
    return lambda: [(each["title"], each["message"]) for each in hook.take()]


def test_the_first_digest_is_short_and_later_ones_say_what_changed(shop, channel, monkeypatch):
    monkeypatch.setattr(Channel, "most_rows", 7)
    shop.stock(100)
    shop.crawl()
    [(title, text)] = channel()
    assert (title, text.count("New item"), text.splitlines()[-1]) == (
        "shop: watching 100 entities",
        5,
        "... and 95 more.",
    )
    shop.crawl()
    assert channel() == []
    shop.items[1]["price"] = "9.50"
    del shop.items[2]
    shop.crawl()
    url = f"{shop.site.url}/items"
    assert channel() == [
        ("shop: 1 changed, 1 gone", f"Changed item: Item 1 (price 10.00 → 9.50)\n{url}\nGone item: Item 2\n{url}")
    ]


@pytest.mark.parametrize(
    ("notable", "heard"),
    [
        ('notable = ["price"]', ["1", "2"]),
        ('notable = "item.title, gone"', ["three", "4"]),
        ('def notable(self, change): return change.fell("price")', ["1"]),
        ('def notable(self, change): return change.kind == "changed" and change.after["price"] > 50', ["2"]),
        ("def notable(self, change): return False", None),
    ],
)
def test_notable_chooses_what_a_person_hears_and_not_what_a_program_gets(shop, channel, hook, serve, notable, heard):
    program = serve({"*": 200})
    shop.crawl(f'deliver = ["json://{hook.host}", "{program.url}"]', notable)
    assert "New item" not in channel()[0][1]
    shop.items[1]["price"], shop.items[2]["price"], shop.items[3]["title"] = "9.50", "100", "Item three"
    shop.items[11] = shop.items.pop(4) | {"id": 11}
    shop.crawl()
    said = [[line.split()[3] for line in text.splitlines()[::2]] for _, text in channel()]
    assert (said, program.log[-1].body.count(b'"change"')) == ([heard] if heard else [], 5)


@pytest.mark.parametrize(
    ("notable", "said"),
    [('notable = ["prise"]', "names 'prise', which is no field"), ("def notable(self, c): 1 / 0", "ZeroDivisionError")],
)
def test_a_broken_notable_fails_the_delivery_and_loses_nothing(shop, channel, notable, said):
    shop.crawl()
    shop.items[1]["price"] = "1"
    assert said in shop.crawl(shop.settings[0], notable).err
    shop.crawl(shop.settings[0])
    assert [title for title, _ in channel()] == ["shop: watching 10 entities", "shop: 1 changed"]


def test_a_channel_that_was_down_gets_one_digest_of_what_it_missed(shop, channel, hook):
    shop.crawl()
    hook.routes["*"] = 500
    for price in ("9", "8", "7"):
        shop.items[1]["price"] = price
        shop.crawl()
    assert "500" in shop.destinations()[0]["error"]
    hook.routes["*"], hook.log[:] = 200, []
    shop.crawl()
    [(_, text)] = channel()
    assert "(price 10.00 → 7)" in text


@pytest.mark.parametrize("url", ["slack://T0001/B0001/token", "https://hooks.slack.com/services/T0001/B0001/token"])
def test_scraped_text_stays_text_in_slack(shop, hook, monkeypatch, url):
    monkeypatch.setattr("apprise.plugins.slack.NotifySlack.webhook_url", hook.url)
    shop.items[1]["title"] = HOSTILE
    shop.crawl(f'deliver = "{url}"')
    [message] = hook.take()
    line = message["attachments"][0]["text"].splitlines()[1]
    assert "channel" in line and "New item: y" not in message["attachments"][0]["text"].splitlines()
    assert [each for each in ("<", "&lt;", "@everyone", "](", "*", "_it_", "`") if each in line] == []


def test_a_digest_fits_its_service(shop, hook, monkeypatch):
    monkeypatch.setattr("apprise.plugins.custom_json.NotifyJSON.body_maxlen", 250)
    shop.crawl(f'deliver = "json://{hook.host}"')
    [message] = hook.take()
    assert len(message["message"]) < 250 and message["message"].endswith("... and 8 more.")


@pytest.mark.parametrize(("option", "kind", "bold"), [("", "plain", "<b>x"), ("&format=html", "html", "&lt;b&gt;x")])
def test_scraped_text_stays_text_in_an_email(shop, option, kind, bold):
    letters = []

    class Smtp(socketserver.StreamRequestHandler):
        def handle(self):
            self.wfile.write(b"220 ready\r\n")
            for line in self.rfile:
                if line.upper().startswith(b"DATA"):
                    self.wfile.write(b"354 go on\r\n")
                    data = b"".join(iter(self.rfile.readline, b".\r\n"))
                    letters.append(email.message_from_bytes(data, policy=email.policy.default))
                self.wfile.write(b"250 ok\r\n")

    with socketserver.TCPServer(("127.0.0.1", 0), Smtp) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        shop.items[1]["title"] = "<b>x</b> a@b.test\r\nBcc: eve@evil.test"
        shop.crawl(f'deliver = "mailto://127.0.0.1:{server.server_address[1]}?from=shop@a.test&to=ann@a.test{option}"')
        server.shutdown()
    [letter] = letters
    assert (letter["subject"], letter["to"], letter["bcc"]) == ("shop: watching 10 entities", "ann@a.test", None)
    body = letter.get_body()
    assert (body.get_content_subtype(), bold in body.get_content(), "a@b.test" in body.get_content()) == (
        kind,
        True,
        True,
    )


def test_a_missing_library_is_named(shop, channel, monkeypatch):
    monkeypatch.setitem(sys.modules, "apprise", None)
    assert "needs apprise, which is missing. Run: pip install 'trotline[notify]'" in shop.crawl().err
