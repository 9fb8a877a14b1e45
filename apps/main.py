"""The `pyfacescan` command. Only the chosen subcommand is imported, so that it starts quickly."""

from __future__ import annotations

import argparse
import importlib
import os
import re
import signal
import sys
from collections.abc import Sequence
from types import FrameType
from typing import NoReturn

from . import failures, terminal

COMMANDS = {
    "watch": "follow faces live in webcams, RTSP cameras or files",
    "detect": "find the faces in every frame of images, folders and videos",
    "blur": "write copies of videos and photographs with the faces hidden",
    "demo": "watch a small bundled clip, if you have no camera",
    "cameras": "list the webcams and their modes",
    "profile": "measure the frame rate, and find what holds it back",
    "evaluate": "measure recall and false alarms on your own labelled images",
    "train": "train a model on a folder of labelled images",
}


class _Parser(argparse.ArgumentParser):
    def parse_command(self, words: list[str]) -> argparse.Namespace:
        from pyfacescan.sources.address import stray_url_in

        args = self.parse_intermixed_args(words)
        if key := stray_url_in(vars(args)):  # as in `watch --record rtsp://...`
            action = next(action for action in self._actions if action.dest == key)
            self.error(str(argparse.ArgumentError(action, "a path is wanted, and this is a URL")))
        return args

    def error(self, message: str) -> NoReturn:
        from pyfacescan.sources.address import redact

        # argparse repeats what it was given, and that may be a URL with a password.
        for argument in sorted(sys.argv[1:], key=len, reverse=True):
            for text in (argument, re.sub("^--[a-z-]+=", "", argument)):
                message = message.replace(text, redact(text)).replace(repr(text), repr(redact(text)))
        terminal.say(f"{message} (see `{self.prog} --help`)")
        sys.exit(2)


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    try:
        args = _parse(words)
        terminal.show_log()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, _interrupt)
        status: int = args.run(args)
        sys.stdout.flush()
        return status
    except KeyboardInterrupt as interrupt:
        return 128 + int(interrupt.args[0] if interrupt.args else signal.SIGINT)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the last flush would complain
        return 0
    except (OSError, ValueError) as error:
        if not failures.is_users_to_mend(error):
            raise
        terminal.say(failures.sentence(error))
        return 1


def _parse(words: list[str]) -> argparse.Namespace:
    name = words[0] if words else ""
    if name in COMMANDS:
        command = importlib.import_module(f".{name}", __package__)
        parser = _Parser(f"pyfacescan {name}", description=f"{COMMANDS[name][0].upper()}{COMMANDS[name][1:]}.")
        command.add_arguments(parser)
        parser.set_defaults(run=command.run)
        return parser.parse_command(words[1:])
    parser = _Parser("pyfacescan", description="Real-time face detection on an ordinary CPU.")
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    if parser.parse_args(words).version:
        from importlib.metadata import version

        print("pyfacescan", version("pyfacescan"))
    else:
        parser.print_help()
    sys.exit(0)


def _interrupt(number: int, _: FrameType | None) -> None:
    # `timeout` and impatient people signal twice, and the second must not cut short the closing of outputs.
    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, signal.SIG_IGN)
    raise KeyboardInterrupt(number)
