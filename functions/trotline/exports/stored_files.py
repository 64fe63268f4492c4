"""The `files` format: a spider's stored files, in the folders of their URLs and under their real names."""

from trotline.engine.util.text import counted
from trotline.exports.export import Export, Written
from trotline.exports.mirror.folder import folder_for
from trotline.exports.mirror.stored import Holdings


def export_files(export: Export) -> Written:
    with folder_for(export, "files") as folder:
        held = Holdings(export.reader, export.spiders[0])
        folder.manifest.home = folder.manifest.home or held.home
        folder.arrange(held.wishes(folder, held.files))
        held.copy(export, folder, held.files)
    if not held.files:
        export.notes.append(
            f"{export.spiders[0]} has no stored files. They come from Image and File fields, linked PDFs, "
            "and a crawl with --files or --assets."
        )
    summary = f"{export.path} has {counted(len(held.files), 'file')} ({folder.summary()})"
    return Written({"files": len(held.files), **folder.counts}, summary)
