"""`export -o s3://...`: the export is written to a temporary file, which is uploaded once it is whole."""

from pathlib import Path

from trotline.aws.uploads import S3Object
from trotline.cli.output import note
from trotline.engine.util.digest import digest
from trotline.exports.losses import Losses, dated, left_in_place


def upload(file: Path, target: S3Object, losses: Losses) -> None:
    """Upload an export. As on a disk, an earlier one that may hold what this one lacks is not destroyed."""
    lacks = digest(sorted(losses.lacks)) if losses.lacks else ""
    if lacks and (earlier := target.earlier()) and earlier.lacks != lacks:
        if any(losses.lacks.values()):
            raise left_in_place(target.url)
        kept = target.keep_as(dated(target.name, earlier.written))
        note(f"The earlier export may hold what is lost, so it is kept as {kept}.")
    target.upload(file, lacks)
