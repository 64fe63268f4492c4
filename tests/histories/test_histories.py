from collections import Counter

import pytest

from tests.histories import sabotage
from tests.histories.history import try_seed
from tests.simulation.pool import processes


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    with processes(1, tmp_path_factory.mktemp("histories")) as pool:
        yield pool


def test_the_export_and_a_copy_kept_from_the_feed_equal_the_site(pool):
    """To see what a seed does: python -m tests.histories --replay SEED"""
    results = dict(enumerate(pool.map(try_seed, range(60))))
    assert {seed: broken for seed, (broken, _) in results.items() if broken} == {}
    seen = sum((counts for _, counts in results.values()), Counter())
    kinds = ["crawl suspect", "crawl limited", "accept complete", "reparse complete", "retry complete", "crash"]
    assert all(seen[kind] >= 4 for kind in [*kinds, "correction", "notice", "checked behind a failure"]), seen
    assert seen["checked against the model"] > 300


@pytest.mark.parametrize("seed", [337, 890])
def test_a_step_that_was_renamed_and_has_its_name_back_has_its_rank_back(pool, seed):
    assert pool.submit(try_seed, seed).result()[0] is None


@pytest.mark.parametrize(
    "mistake",
    [
        sabotage.suspect_runs_published,
        sabotage.held_answers_trusted,
        sabotage.crowded_entities_not_rebuilt,
        sabotage.only_first_links_shield,
        sabotage.links_not_followed_by_a_reparse,
        sabotage.edits_not_noticed,
    ],
)
def test_a_mistake_in_the_engine_is_caught(pool, mistake):
    assert pool.submit(sabotage.is_caught, mistake, range(300)).result()
