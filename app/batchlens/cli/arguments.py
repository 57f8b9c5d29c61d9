"""The command line's grammar. Its options come from the settings' declarations."""

import argparse
from pathlib import Path
from typing import Any, NoReturn

from batchlens.core.errors import InputError
from batchlens.core.recipe import SECTIONS, SETTINGS
from batchlens.core.recipe.settings.declaration import Setting
from batchlens.version import __version__

_SUMMARIES = {
    "describe": "say how a file was read and what it becomes",
    "export": "write .npz or .pt tensors, a .py script, an .html report, "
    "or the vocabulary as .json or .csv",
    "check": "list the findings; the status is 1 if one is an error or a warning",
    "read": "print one row as text, with what is trained marked",
    "probe": "run the first batch through a layer, with and without its mask",
    "render": "save a view as .png or .svg, or a lesson also as .pdf or a folder of slides",
    "lessons": "list the lessons",
}
_TRUTH_WORDS = ("true", "false", "yes", "no")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")


def parse_arguments(words: list[str]) -> argparse.Namespace:
    """The result has `command`, and `options`: the settings that were given."""
    command = words[0] if words and words[0] in _SUMMARIES else "window"
    words = words if command == "window" else words[1:]
    arguments = _parser(command).parse_args(_with_switch_values_joined(words))
    arguments.command = command
    arguments.options = {name: value for name, value in vars(arguments).items() if name in SETTINGS}
    return arguments


def _parser(command: str) -> _Parser:
    listing = "\n".join(f"  {name:9} {summary}" for name, summary in _SUMMARIES.items())
    parser = _Parser(
        prog="batchlens" if command == "window" else f"batchlens {command}",
        usage="%(prog)s "
        + {"window": "[COMMAND] [FILE] [OPTIONS]", "lessons": "[--json] [--language en|id|ru]"}.get(
            command, "FILE [OPTIONS]"
        ),
        description=_SUMMARIES.get(
            command,
            f"See what a sequence model is fed. With no command, open the window.\n\n{listing}",
        ),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"Batchlens {__version__}")
    if command in ("describe", "check", "probe", "lessons"):
        parser.add_argument("--json", action="store_true", help="print JSON")
    if command in ("window", "render", "lessons"):
        parser.add_argument(
            "--language",
            choices=("en", "id", "ru"),
            default=None if command == "window" else "en",
            help="of the lessons",
        )
    if command == "lessons":
        return parser
    shows = command in ("window", "render")
    parser.add_argument(
        "file",
        type=Path,
        nargs="?" if shows else None,
        metavar="FILE",
        help="a corpus, a series, saved batches or a recipe",
    )
    if command in ("export", "render"):
        parser.add_argument(
            "-o", "--output", type=Path, required=True, metavar="OUT", help="the file to write"
        )
    if shows or command == "read":
        parser.add_argument(
            "--batch", type=int, default=1, metavar="N", help="the batch to show, from 1"
        )
    if command == "read":
        parser.add_argument(
            "--row", type=int, default=0, metavar="N", help="the row of that batch, from 0"
        )
    if shows:
        parser.add_argument("--view", help="such as tokens, mask, vocabulary or windows")
        parser.add_argument("--lesson", metavar="NAME", help="a name from `batchlens lessons`")
        parser.add_argument(
            "--page", "--step", dest="step", type=int, default=1, metavar="N", help="of the lesson"
        )
        parser.add_argument("--theme", choices=("light", "dark"), help="in place of the system's")
    if command == "window":
        parser.add_argument(
            "--sample", metavar="NAME", nargs="?", const="reviews.txt", help="open a bundled sample"
        )
    if command == "render":
        parser.add_argument("--size", default="1280x720", metavar="WxH", help="in pixels")
    _add_settings(parser)
    return parser


def _add_settings(parser: _Parser) -> None:
    groups = {name: parser.add_argument_group(section.TITLE) for name, section in SECTIONS.items()}
    for declared in SETTINGS.values():
        group = groups[declared.section]
        common: dict[str, Any] = {"dest": declared.name, "default": argparse.SUPPRESS}
        help = declared.about.help.replace("%", "%%")
        if declared.item_type is bool:
            group.add_argument(
                declared.option, action=argparse.BooleanOptionalAction, help=help, **common
            )
        elif declared.many:
            group.add_argument(declared.option, action=_Extend, metavar="A,B", help=help, **common)
        else:
            group.add_argument(declared.option, metavar=_metavar(declared), help=help, **common)


class _Extend(argparse.Action):
    """A list may be given with commas, by repeating its option, or both."""

    def __call__(
        self, _parser: object, namespace: argparse.Namespace, values: object, _option: object = None
    ) -> None:
        so_far = getattr(namespace, self.dest, ())
        setattr(namespace, self.dest, so_far + SETTINGS[self.dest].parse(values))


def _metavar(declared: Setting) -> str:
    if declared.choices:
        return "|".join(declared.choices)
    return "TEXT" if declared.item_type is str else "N"


def _with_switch_values_joined(words: list[str]) -> list[str]:
    """Turn `--training false` and `--training=false` into `--no-training`, and so on."""
    switches = {each.option for each in SETTINGS.values() if each.item_type is bool}
    joined: list[str] = []
    for word in words:
        option, equals, value = word.partition("=")
        if not equals and joined and joined[-1] in switches and word.lower() in _TRUTH_WORDS:
            option, value = joined.pop(), word
        if option in switches and value:
            is_on = SETTINGS[option[2:].replace("-", "_")].parse(value)
            joined.append(option if is_on else f"--no-{option[2:]}")
        else:
            joined.append(word)
    return joined
