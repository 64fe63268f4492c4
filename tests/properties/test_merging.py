"""What pages say about one entity, over several runs, in any order and with repeats."""

from itertools import chain

from trotline.engine.entities import history as past
from trotline.engine.entities.merge import CLAIMS_OF_A_STEP, Change, flags_of, merge, values_of
from trotline.engine.model.entities import Claim, Flag
from trotline.engine.storage.points import Point

CASES = 400
RANKS = {"listing": 0, "detail": 1}
PAGES = [("listing", "a"), ("listing", "b"), ("listing", "c"), ("listing", "d"), ("detail", "e"), ("detail", "f")]


def claim(chance, step, job, run):
    made = Claim(step, run, job, f"http://a.test/{job}", {"id": 1})
    for name in "xy":
        match chance.choice(["value", "value", "flag", "omitted", "omitted"]):
            case "value":
                made.values[name] = chance.randint(1, 3)
            case "flag":
                made.flags[name] = Flag(job, "odd")
    return made


def history(chance):
    """For each run, the claims of the pages that have changed."""
    return [[claim(chance, *page, run) for page in chance.sample(PAGES, chance.randint(1, 6))] for run in (1, 2, 3)]


def delivered(chance, runs):
    """The entity after each run, whose claims come shuffled, in batches, and some of them again later."""
    row = None
    for number, claims in enumerate(runs, 1):
        change = Change(100 * number, number, (), RANKS, removes=True)
        for waiting in (chance.sample(claims, len(claims)), [chance.choice(claims)]):
            while waiting:
                size = chance.randint(1, 3)
                row, waiting = merge(row, waiting[:size], change), waiting[size:]
        yield row


def test_each_field_is_what_the_pages_last_said_unless_it_is_flagged(chance):
    for _ in range(CASES):
        runs, expected = history(chance), {}
        *_, row = delivered(chance, runs)
        latest = {each.job: each for each in chain(*runs)}
        for each in sorted(latest.values(), key=lambda claim: (RANKS[claim.step], claim.job)):
            expected |= each.values
        beside_flags = flags_of(row).keys() - expected.keys()
        assert {name: value for name, value in values_of(row).items() if name not in beside_flags} == expected, runs


def test_order_and_repeats_change_no_value_flag_or_history(chance):
    def shown(row):
        return past.state_now(row), {(each.data_version, each.name): each.value for each in row.earlier}

    for _ in range(CASES):
        runs = history(chance)
        one, other = (list(map(shown, delivered(chance, runs))) for _ in range(2))
        assert one == other, runs


def test_the_history_leads_back_to_what_each_run_left(chance):
    for _ in range(CASES):
        *earlier, row = delivered(chance, history(chance))
        for data_version, then in enumerate(earlier, 1):
            assert past.state_at(row, Point(data_version)) == past.state_now(then)


def test_the_claims_of_an_entity_that_thousands_of_pages_list_do_not_pile_up(chance):
    runs = [[claim(chance, step, f"{job}{run}", run) for step, job in PAGES] for run in range(1, 200)]
    # For each step: its first claims, and the best value and flag of each field.
    assert max(len(row.claims) for row in delivered(chance, runs)) <= 2 * (CLAIMS_OF_A_STEP + 2 * 2)
