"""The `deliver` command."""

from trotline.authoring.errors import TrotlineError
from trotline.cli.arguments import Options
from trotline.cli.output import note, say, say_json
from trotline.engine.operations.delivery_status import destinations_of, line_about


def deliver(options: Options) -> int:
    backend, reader = options.backend, options.backend.reader
    spider = reader.choose(options.spider)
    if not reader.run(spider).number:
        raise TrotlineError(f"{spider} has not run yet")
    backend.deliver(spider, note, from_start=options.from_start, to=options.to)
    destinations = destinations_of(reader.data, reader.run(spider))
    if options.json:
        say_json({"spider": spider, "destinations": destinations})
    else:
        say(*(f"{spider} {line_about(each)}" for each in destinations))
    asked = [each for each in destinations if (options.to or "") in each["destination"] or options.to == each["id"]]
    return 0 if all(each["state"] == "up to date" for each in asked) else 3
