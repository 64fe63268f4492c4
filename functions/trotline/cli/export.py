"""The `export` command."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from trotline.authoring.errors import TrotlineError
from trotline.cli.arguments import Options
from trotline.cli.output import note, say_json
from trotline.exports.export import Export
from trotline.exports.formats import FORMATS, format_of, options_for
from trotline.exports.losses import Losses

if TYPE_CHECKING:
    from trotline.aws.uploads import S3Object


def export(options: Options) -> int:
    if not re.match(r"\w\w+://", options.output or ""):
        return _export(options, None if options.output in (None, "-") else Path(options.output))
    if not options.output.lower().startswith("s3://"):
        raise TrotlineError("-o takes a path, or s3://BUCKET/KEY")
    if options.format and not FORMATS[options.format].extensions:
        raise TrotlineError(f"the format {options.format} is a folder; export it here, and copy it with `aws s3 sync`")
    from trotline.aws.uploads import S3Object  # which imports boto3

    target = S3Object(options.output)
    with TemporaryDirectory() as folder:
        return _export(options, Path(folder, target.name), target)


def _export(options: Options, path: Path | None, target: "S3Object | None" = None) -> int:
    format = FORMATS[options.format] if options.format else format_of(path)
    if path and path.suffix.lower() == ".gz" and format.extensions and not format.extensions[-1].endswith(".gz"):
        raise TrotlineError(f"the format {format.name} is not gzipped; name the file {format.extensions[0]}")
    chosen = options_for(format, vars(options))
    if path and options.backend.is_stored_in(path):
        raise TrotlineError(f"{path} is the store itself; choose another file")
    reader = options.backend.reader
    spiders = [reader.choose(*options.spiders[:1])] if format.one_spider else reader.select(options.spiders)
    if len(options.spiders) > 1 and format.one_spider:
        raise TrotlineError(f"the format {format.name} holds one spider")
    export = Export(reader, spiders, path, Losses(reader, spiders, path, note), **chosen)
    result, summary = export.write(format)
    if path and target:
        from trotline.cli.upload import upload

        upload(path, target, export.losses)
        summary = summary.replace(str(path), target.url)
    for warning in export.warnings(format):
        note(warning)
    if "cursor" in result:
        note(f"For what comes after these: --since {result['cursor']}")
    if path and options.json:
        say_json({"spider": ", ".join(spiders), **result, "path": target.url if target else str(path)})
    elif path:
        note(summary)
    return 3 if export.losses.finish() else 0
