"""The stored frontier: many jobs to a row, behind the behaviour of a row for each."""

import random

import pytest
from msgspec.structs import replace

from tests.harness import Crash, Faulty
from trotline.engine.model.jobs import Job, QueuedJob
from trotline.engine.storage.frontier import Frontier
from trotline.engine.storage.table import Table
from trotline.engine.util.digest import digest

START = 1_700_000_000_000_000


def jobs(dues, name="", **fields):
    made = (
        QueuedJob(digest((name, n), 12), Job(f"https://example.org/{name}/{n}", "parse", **fields), due)
        for n, due in enumerate(dues)
    )
    return {entry.key: entry for entry in made}


def stored(store):
    return dict(store.scan("frontier", "", 10_000))


def test_jobs_found_together_share_rows_which_go_with_their_last_job(store):
    frontier, found = Frontier(store, "frontier"), jobs(range(START, START + 1000))
    frontier.put(found)
    assert len(stored(store)) == 10
    frontier.delete(list(found)[1:])
    assert (len(stored(store)), list(frontier.first(5))) == (1, list(found)[:1])
    frontier.delete(found)
    assert stored(store) == {}


@pytest.mark.parametrize("seed", range(20))
def test_it_behaves_as_a_sorted_mapping(store, seed):
    chance, frontier, model = random.Random(seed), Frontier(store, "frontier"), {}
    for step in range(40):
        some = chance.sample(sorted(model), min(chance.choice([1, 5, 80]), len(model)))
        dues = [START + chance.randrange(chance.choice([1, 300, 10**5])) for _ in range(chance.choice([1, 2, 70]))]
        new = jobs(dues, step, body="x" * chance.choice([0, 0, 3000]))
        match chance.choice(["put", "put", "format 1", "replace", "delete", "delete"]):
            case "put":
                frontier.put(new)
                model |= new
            case "format 1":
                Table(store, "frontier", QueuedJob).put(new)
                model |= new
            case "replace":
                for key in some:
                    model[key] = replace(model[key], tries=step)
                    frontier.put({key: model[key]})
            case "delete":
                frontier.delete([*some, *new])
                model = {key: entry for key, entry in model.items() if key not in some}
        after, limit = chance.choice(["", *some, f"{START + 150:016d}"]), chance.choice([1, 7, 150])
        later = [each for each in sorted(model.items()) if each[0] > after]
        assert list(frontier.first(limit, after).items()) == later[:limit]
        assert list(frontier.items(limit, after)) == later
        assert frontier.get_many([*some, *new]) == {key: model[key] for key in (*some, *new) if key in model}


def test_no_row_grows_without_bound_though_all_jobs_are_due_at_once(store):
    frontier = Frontier(store, "frontier")
    for batch in range(20):
        frontier.put(jobs([START] * 50, batch, body=random.Random(batch).randbytes(200).hex()))
    assert len(frontier.first(2000)) == 1000
    assert max(len(row) for _, row in frontier.rows.items() if isinstance(row, list)) <= 100


@pytest.mark.parametrize("mine", ["put", "delete"])
@pytest.mark.parametrize("theirs", ["put", "delete"])
def test_two_workers_that_change_one_row_at_once_keep_each_others_change(store, monkeypatch, mine, theirs):
    shares = [jobs(range(START, START + 10), name) for name in "ab"]
    frontier, swap, expected = Frontier(store, "frontier"), store.swap, {}
    for action, share in zip((mine, theirs), shares, strict=True):
        frontier.put(share if action == "delete" else {})
        expected |= share if action == "put" else {}

    def overtaken(*arguments):
        monkeypatch.setattr(store, "swap", swap)
        getattr(frontier, theirs)(shares[1])
        return swap(*arguments)

    monkeypatch.setattr(store, "swap", overtaken)
    getattr(frontier, mine)(shares[0])
    assert frontier.first(100) == expected


@pytest.mark.parametrize("crash_at", range(1, 5))
def test_a_crash_loses_no_other_job_and_the_deletion_can_be_repeated(store, crash_at):
    frontier, found = Frontier(store, "frontier"), jobs(range(START + 1, START + 302))
    frontier.put(found)
    done = list(found)[::2]
    with pytest.raises(Crash):
        Frontier(Faulty(store, crash_at), "frontier").delete(done)
    assert frontier.first(400).keys() >= found.keys() - set(done)
    frontier.delete(done)
    assert frontier.first(400).keys() == found.keys() - set(done)
