import pytest

from trotline import Odd
from trotline.transforms import amount_in, between, minutes


def test_between_gives_nothing_unless_both_ends_are_there():
    assert between("By Ann on 3 May", "By", " on ") == "Ann"
    assert between("Oar | Shop", end="|") == "Oar"
    assert [between("Ann on 3 May", "By", "on"), between("By Ann", "By", " on "), between(None, "By")] == ["", "", ""]


@pytest.mark.parametrize(
    ("unit", "decimal", "text", "number"),
    [("£", ".", "£1,047.82", "1047.82"), ("€", ",", "1.234,50\xa0€", "1234.50"), ("$", ".", "-$5", "-5")],
)
def test_an_amount_is_read(unit, decimal, text, number):
    assert amount_in(unit, decimal=decimal)(text) == number


@pytest.mark.parametrize("text", ["$5", "5", "£5 - £7", "£9.00 £5.00", "From £5", "£5,50", "£5k"])
def test_anything_but_one_amount_in_the_unit_is_flagged(text):
    assert isinstance(amount_in("£")(text), Odd)


def test_minutes():
    assert list(map(minutes, ["PT1H30M", "P0Y0M1DT0H0M0.000S", "PT0M"])) == [90, 1440, 0]
    assert all(isinstance(minutes(each), Odd) for each in ("", "PT", "PT90S", "P1M", "soon"))
