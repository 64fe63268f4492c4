from tests import stories
from tests.site import folder_routes
from tests.spiders import shop, shop_source


def test_recrawls_of_postgresql_docs_cost_what_changed(trotline, serve, postgresql_docs, tmp_path):
    stories.recrawls_cost_what_changed(trotline, lambda folder: serve(folder_routes(folder)), postgresql_docs, tmp_path)


def test_a_renamed_class_is_noticed_and_mended(trotline, serve, tmp_path):
    site, file = serve(shop(books=6)), tmp_path / "shop.py"
    file.write_text(shop_source(site.url + "/books", delay=0))
    assert trotline("crawl", file).returncode == 0
    stories.a_renamed_class_is_noticed_and_mended(
        trotline, "shop", site, lambda old, new: file.write_text(file.read_text().replace(old, new))
    )
