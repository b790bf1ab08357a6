"""`painwatch demo`."""

import json
import sys
import time
from argparse import Namespace
from contextlib import suppress

from rich.console import Console
from rich.live import Live

from painwatch.model.bundle import STARTER, Bundle
from painwatch_ops.demo.display import CREDIT, board
from painwatch_ops.demo.feeds import own_feed, sample_feeds
from painwatch_ops.demo.ward import DemoWard
from painwatch_ops.local.stack import local_stack

_PAUSE_S = 0.7  # between uploads on a terminal, so that the eye can follow


def run(args: Namespace) -> int:
    watched = sys.stdout.isatty() and not (args.headless or args.json)
    console = Console(file=sys.stderr if args.json else sys.stdout, markup=False, highlight=False)
    own = [own_feed(args.source, until_interrupted=watched)] if args.source else []
    feeds, bundle = [*sample_feeds(), *own], Bundle.load(STARTER).completed()
    console.print(CREDIT)

    with local_stack() as stack:
        stack.publish_model(bundle)
        ward = DemoWard(stack, feeds)
        if watched:
            live = Live(console=console, auto_refresh=False, redirect_stdout=False)
            with live, suppress(KeyboardInterrupt):
                for _ in ward.play():
                    live.update(board(ward.beds(), stack.notices()), refresh=True)
                    time.sleep(_PAUSE_S)
        else:
            for _ in ward.play():
                pass
            console.print(board(ward.beds(), stack.notices()))
        if args.json:
            beds = [bed.as_json() for bed in ward.beds()]
            print(json.dumps({"beds": beds, "notices": len(stack.notices())}))
    return 0
