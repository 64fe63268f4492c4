from collections import Counter

import pytest

from tests.histories import sabotage, web
from tests.simulation.pool import processes


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    with processes(1, tmp_path_factory.mktemp("histories")) as pool:
        yield pool


def test_runs_that_skip_pages_end_with_the_entities_and_the_counts_of_the_site(pool):
    """To see what a seed does: python -m tests.histories --web --replay SEED"""
    results = dict(enumerate(pool.map(web.try_seed, range(30))))
    assert {seed: broken for seed, (broken, _) in results.items() if broken} == {}
    seen = sum((counts for _, counts in results.values()), Counter())
    assert all(seen[kind] >= 3 for kind in ("relinked", "removed while skipping", "crash")), seen
    assert seen["skipping"] > 240


@pytest.mark.parametrize(
    "mistake",
    [
        sabotage.edits_not_noticed,
        sabotage.lost_links_not_doubted,
        sabotage.skipped_pages_not_asked_for_links,
        sabotage.unstamped_links_forgotten,
        sabotage.parents_believed,
    ],
)
def test_a_mistake_in_skipping_is_caught(pool, mistake):
    assert pool.submit(sabotage.is_caught, mistake, range(200), web.try_seed).result()
