"""However a link is spelled, it is the same job; and links to different things are different jobs."""

from dataclasses import dataclass, replace
from urllib.parse import quote

import can_ada

from trotline.authoring.urls import canonical_url, host_of, resolver
from trotline.engine.model.jobs import Job

CASES = 1000
WORDS = ["a", "B", "7", "é", "日本", "a b", "a/b", "50%", "x.y", "~_-", "q?", "#1", "a&b", "c=d", "sid", "s", "%41"]
NOISE = ["utm_source=x", "UTM_Medium=", "fbclid=1", "PHPSESSID=abc", "osCsid=" + "0f" * 16]
DEBRIS = [*"/\\:?#@[]%;&=. \t\n\0aé", "//", "..", "http:", "%2e", "%2F", "xn--", "\ud800", ":80", ";sid=1", "%4", "%31"]


@dataclass(frozen=True)
class Address:
    scheme: str
    host: str
    port: int | None
    path: tuple
    query: tuple


def address(chance):
    return Address(
        chance.choice(["http", "https"]),
        chance.choice(["a.test", "www.a.test", "bücher.test", "[::1]"]),
        chance.choice([None, None, 8080]),
        tuple(chance.choices(WORDS, k=chance.randint(1, 3))) + chance.choice([(), ("",)]),
        tuple((chance.choice(WORDS), chance.choice(WORDS)) for _ in range(chance.randint(0, 3))),
    )


def spelled(address, chance):
    def either(*ways):
        return chance.choice(ways)

    def character(text):
        escaped = "".join(f"%{byte:02X}" for byte in text.encode())
        return either(quote(text, safe=""), escaped, escaped.lower(), text if text > "~" or text == " " else escaped)

    def word(text):
        return "".join(map(character, text))

    port = address.port or either(None, 80 if address.scheme == "http" else 443)
    host = either(address.host, address.host.upper(), address.host.encode("idna").decode())
    path = "".join(either("/", "/", "/./", "/x/../", "\\") + word(each) for each in address.path)
    pairs = [f"{word(name)}={word(value)}" for name, value in address.query]
    pairs.insert(chance.randint(0, len(pairs)), either("", *NOISE))
    start = f"{either('', ' ')}{either(address.scheme, address.scheme.upper())}://{either('', 'user:secret@')}"
    session = either("", "", ";jsessionid=A1")
    return f"{start}{host}{f':{port}' if port else ''}{path}{session}?{'&'.join(pairs)}{either('', '#', '#a?b')}"


def identity(reference):
    return Job(resolver("http://elsewhere.test/")(reference), "parse").identity()


def test_every_spelling_of_an_address_is_one_job(chance):
    for _ in range(CASES):
        one = address(chance)
        spellings = [spelled(one, chance) for _ in range(4)]
        assert len(set(map(identity, spellings))) == 1, spellings


def test_addresses_that_differ_in_one_part_are_two_jobs(chance):
    for _ in range(CASES):
        one, part = address(chance), chance.choice(["scheme", "host", "port", "path", "query"])
        other = replace(one, **{part: getattr(address(chance), part)})
        spellings = spelled(one, chance), spelled(other, chance)
        assert (identity(spellings[0]) == identity(spellings[1])) == (one == other), spellings


def test_debris_is_refused_or_gives_a_url_that_stays_as_it_is(chance):
    resolve, kept = resolver("https://a.test/b/c?d"), 0
    for _ in range(10 * CASES):
        reference = "".join(chance.choices(DEBRIS, k=chance.randint(1, 8)))
        if url := resolve(reference):
            kept += 1
            parsed = can_ada.parse(url)
            assert (resolve(url), host_of(url), parsed.has_credentials()) == (url, parsed.host, False), reference
            assert host_of(canonical_url(url)) == parsed.host, reference
            assert canonical_url(canonical_url(url)) == canonical_url(url), reference
    assert CASES < kept < 10 * CASES


def test_a_job_is_its_request_step_and_arguments_and_nothing_else(chance):
    jobs = {}
    for _ in range(CASES):
        args = {
            name: chance.choice([1, "1", True, None, [1], 1.5]) for name in chance.sample("ab", chance.randint(0, 2))
        }
        method, body, step = (chance.choice(each) for each in (["GET", "POST"], [None, "", "a"], ["parse", "book"]))
        job = Job("http://a.test/", step, args, method, body, {"x": chance.choice("12")}, chance.choice([None, "1"]))
        jobs.setdefault(repr((method, body, step, sorted(args.items()))), set()).add(job.identity())
    assert {len(ids) for ids in jobs.values()} == {1}
    assert len(set.union(*jobs.values())) == len(jobs)
