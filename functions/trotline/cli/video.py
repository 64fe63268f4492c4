"""The `video` command."""

from pathlib import Path

from trotline.authoring.errors import TrotlineError
from trotline.cli.arguments import Options
from trotline.cli.output import say, say_json
from trotline.engine.storage.data import run_key
from trotline.engine.video import capture as videos


def video(options: Options) -> int:
    reader = options.backend.reader
    run = reader.run(options.spider)
    name = run.spider
    if options.run not in (None, run.number):
        ended = reader.data.runs(name).get(run_key(options.run))
        if ended is None:
            raise TrotlineError(f"{name} has no run {options.run}; its latest is {run.number}")
        run = ended
    if run.result.video:
        content = reader.data.store.get_blob(run.result.video.blob)
    elif so_far := videos.joined(reader.data, run):
        content = so_far[0]
    elif run.is_open:
        raise TrotlineError(f"run {run.number} of {name} is still open, and has no video so far")
    else:
        earlier = [each.number for _, each in reader.data.runs(name).items() if each.result.video]
        remedy = f"Run {earlier[-1]} has one: give --run {earlier[-1]}" if earlier else ""
        remedy = remedy or f"To record one: {options.backend.hint('crawl', name, '--capture')}"
        raise TrotlineError(" ".join([f"run {run.number} of {name} has no video.", *run.notes, remedy]))
    path = Path(options.output or f"{name}-{run.number}.webm")
    if path.is_dir():
        path /= f"{name}-{run.number}.webm"
    if path.suffix.lower() != ".webm":
        raise TrotlineError(f"the video is WebM, so its file's name must end in .webm, unlike {path}")
    try:
        path.write_bytes(content)
    except OSError as error:
        raise TrotlineError(f"{path} cannot be written: {error.strerror}") from None
    if options.json:
        say_json({"spider": name, "run": run.number, "path": str(path), "size": len(content)})
    else:
        say(f"Wrote {path}" + ("" if run.result.video else ", which has the run's rendered pages so far"))
    return 0
