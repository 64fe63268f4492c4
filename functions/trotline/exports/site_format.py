"""The `site` format, whose pages the package `site` makes."""

from trotline.authoring.errors import TrotlineError
from trotline.exports.export import Export, Written
from trotline.exports.files import explained


def export_site(export: Export) -> Written:
    if (folder := export.path) is None:
        raise TrotlineError("a site is a folder of pages; name one with -o FOLDER")
    from trotline.exports.site import write_site  # slow to import

    reader, spider, open_file = export.reader, export.spiders[0], export.losses.open_file
    with explained(folder):
        counts = write_site(reader, spider, folder, private=export.private, gone=export.gone, open_file=open_file)
    index, listed = folder / "index.html", ", ".join(f"{name}: {count:,}" for name, count in counts.items())
    return Written({**counts, "index": str(index)}, f"Wrote the site ({listed}). Open {index}")
