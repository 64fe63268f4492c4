import pytest

from trotline import Spider, SpiderError
from trotline.authoring.settings import settings_of


def test_an_attribute_that_the_spider_uses_is_no_slip_for_a_setting():
    class Shop(Spider):
        name, url, table, site = "shop", "https://shop.example/", "table.prices", "uk"

        def parse(self, page):
            return [{"site": self.site} | row for row in page.table(self.table)]

    class Slip(Shop):
        dealy = 2

    assert settings_of(Shop()).name == "shop"
    with pytest.raises(SpiderError, match="Did you mean `delay`"):
        settings_of(Slip())
