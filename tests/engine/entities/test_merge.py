from itertools import permutations

from trotline.engine.entities.merge import Change, correct, flags_of, merge, values_of, withdraw
from trotline.engine.model.entities import Claim, Flag

RANKS = {"listing": 0, "detail": 1}


def claim(step="listing", run=1, job="a", flags=None, **values):
    return Claim(step, run, job + step, f"http://x/{job}", values, flags or {})


def change(data_version):
    return Change(100 * data_version, data_version, (), RANKS, removes=True)


def merged(*claims, row=None):
    for each in claims:
        row = merge(row, [each], change(each.run))
    return row


def test_the_result_does_not_depend_on_the_order_of_arrival():
    claims = [
        claim(job="a", title="short", price=1, note="a"),
        claim(job="c", title="other", flags={"price": Flag("?", "odd")}),
        claim(job="b", price=2),
        claim("detail", job="a", title="whole", flags={"size": Flag("big", "odd")}),
        claim(job="d", size=3),
    ]
    rows = [merged(*order) for order in permutations(claims)]
    assert all(row == rows[0] for row in rows)
    assert values_of(rows[0]) == {"title": "whole", "price": 2, "note": "a", "size": 3}
    assert flags_of(rows[0]).keys() == {"price", "size"}


def test_merging_again_changes_nothing():
    claims = [claim(title="a"), claim("detail", run=2, title="b")]
    assert merged(*claims, claims[1]) == merged(*claims)


def test_the_run_that_brought_a_page_plays_no_part_in_its_rank():
    row = merged(claim(job="z", price=1), claim("detail", title="whole"), claim(run=2, title="new", price=2))
    assert values_of(row) == {"title": "whole", "price": 1}


def test_a_good_value_clears_the_flag_before_it():
    assert flags_of(merged(claim(flags={"price": Flag("?", "odd")}), claim(run=2, price=2))) == {}


def test_history_has_one_entry_for_each_change_of_a_run():
    row = merged(claim(title="first", price=1), claim(run=2, title="halfway", price=5))
    row = merged(claim(run=2, job="b", title="second", price=1), row=row)
    assert [(each.name, each.value, each.until) for each in row.earlier] == [("title", "first", 200)]


def test_a_gone_entity_keeps_its_last_values_and_loses_them_when_it_comes_back():
    row = merged(claim(title="a"), claim("detail", note="b"))
    row = withdraw(withdraw(row, ["adetail"], [], change(2)), ["alisting"], [], change(2))
    assert (row.gone, values_of(row)) == (200, {"title": "a", "note": "b"})
    row = merged(claim(run=3, job="c", title="c"), row=row)
    assert (row.gone, values_of(row)) == (None, {"title": "c"})


def test_a_correction_outlasts_a_move_of_its_raw_value_to_another_page():
    odd = {"price": Flag("a dozen", "odd")}
    row = correct(merged(claim(id=1, flags=odd)), "price", 12, change(2))
    row = merged(claim(run=3, id=1), claim(run=3, job="b", id=1, flags=odd), row=row)
    assert values_of(row)["price"] == 12
    assert "price" not in values_of(
        merged(claim(run=4, job="b", id=1), claim(run=5, job="b", id=1, flags=odd), row=row)
    )
