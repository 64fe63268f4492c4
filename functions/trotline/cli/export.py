"""The `export` command."""

from pathlib import Path

from trotline.authoring.errors import TrotlineError
from trotline.cli.arguments import Options
from trotline.cli.output import note, say_json
from trotline.exports.export import Export
from trotline.exports.formats import FORMATS, format_of, options_for
from trotline.exports.losses import Losses


def export(options: Options) -> int:
    path = None if options.output in (None, "-") else Path(options.output)
    format = FORMATS[options.format] if options.format else format_of(path)
    chosen = options_for(format, vars(options))
    if path and options.backend.is_stored_in(path):
        raise TrotlineError(f"{path} is the store itself; choose another file")
    reader = options.backend.reader
    spiders = [reader.choose(*options.spiders[:1])] if format.one_spider else reader.select(options.spiders)
    if len(options.spiders) > 1 and format.one_spider:
        raise TrotlineError(f"the format {format.name} holds one spider")
    export = Export(reader, spiders, path, Losses(reader, spiders, path, note), **chosen)
    result, summary = export.write(format)
    for warning in export.warnings(format):
        note(warning)
    if "cursor" in result:
        note(f"For what comes after these: --since {result['cursor']}")
    if path and options.json:
        say_json({"spider": ", ".join(spiders), **result, "path": str(path)})
    elif path:
        note(summary)
    return 3 if export.losses.finish() else 0
