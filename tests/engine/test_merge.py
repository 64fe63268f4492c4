from itertools import permutations

from trotline.engine.entity_rows import Claim, Flag
from trotline.engine.merge import Change, flags_of, merge, values_of

RANKS = {"listing": 0, "detail": 1}


def claim(step="listing", run=1, job="a", flags=None, empty=(), **values):
    return Claim(step, run, job + step, f"http://x/{job}", values, flags or {}, list(empty))


def merged(*claims, row=None):
    for each in claims:
        row = merge(row, [each], RANKS, Change(100 * each.run, each.run))
    return row


def test_the_result_does_not_depend_on_the_order_of_arrival():
    claims = [
        claim(job="a", title="short", price=1, note="a"),
        claim(job="c", title="other", flags={"price": Flag("?", "odd")}),
        claim(job="b", price=2, empty=["note"]),
        claim("detail", job="a", title="whole", flags={"size": Flag("big", "odd")}),
        claim(job="d", size=3),
    ]
    rows = [merged(*order) for order in permutations(claims)]
    assert all(row == rows[0] for row in rows)
    assert values_of(rows[0]) == {"title": "whole", "price": 2, "note": "a", "size": 3}
    assert flags_of(rows[0]).keys() == {"price", "size"}


def test_merging_again_changes_nothing():
    claims = [claim(title="a"), claim("detail", run=2, title="b")]
    assert merged(*claims, *claims) == merged(*claims)


def test_a_later_run_wins_within_a_step_but_not_over_a_higher_step():
    row = merged(
        claim(job="z", title="old", price=1), claim("detail", title="whole"), claim(run=2, title="new", price=2)
    )
    assert values_of(row) == {"title": "whole", "price": 2}


def test_a_good_value_clears_the_flag_before_it():
    assert flags_of(merged(claim(flags={"price": Flag("?", "odd")}), claim(run=2, price=2))) == {}


def test_history_has_one_entry_for_each_change_of_a_run():
    row = merged(claim(title="first", price=1), claim(run=2, title="halfway", price=5))
    row = merged(claim(run=2, job="b", title="second", price=1), row=row)
    assert [(each.name, each.value, each.until) for each in row.earlier] == [("title", "first", 200)]
