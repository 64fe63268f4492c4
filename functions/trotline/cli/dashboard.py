"""The `dashboard` command."""

import sys
from contextlib import closing, redirect_stdout, suppress

from trotline.cli.arguments import Options
from trotline.cli.output import note, say, say_json
from trotline.dashboard.choice import place_for
from trotline.dashboard.server import Dashboard


def dashboard(options: Options) -> int:
    with closing(place_for(options.backend)) as place, Dashboard(place, options.port) as server:
        if options.json:
            say_json({"url": server.url})
        else:
            say(server.url)
        sys.stdout.flush()
        note(f"Open that link to see {place.name}. Whoever has it can use the dashboard, until Ctrl-C stops it.")
        # A spider's file may print as it is loaded.
        with redirect_stdout(sys.stderr), suppress(KeyboardInterrupt):
            server.serve_forever()
    return 0
