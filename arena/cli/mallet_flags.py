"""MALLET's spellings of the flags of `arena winnow`, rewritten as Arena's before they are parsed."""

from collections.abc import Sequence
from typing import Any

from arena.cli.main import Parser
from arena.errors import InputError, unknown

SWITCHES = ("--preserve-case", "--remove-stopwords")
"""MALLET lets TRUE or FALSE follow these."""
REMEMBERED = (*SWITCHES, "--token-regex", "--stoplist-file", "--extra-stopwords", "--split-signed")


class MalletParser(Parser):
    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        arguments, extra = super().parse_known_args(respelt(args, training=self.prog.endswith("train")), namespace)
        if extra and extra[0] in REMEMBERED:
            raise InputError(f"{extra[0]} is for 'arena winnow train'. The model remembers it.")
        if extra and extra[0].startswith("--"):
            flags = [flag for action in self._actions for flag in action.option_strings if flag.startswith("--")]
            raise unknown("flag", extra[0], flags)
        return arguments, extra


def respelt(words: Sequence[str], *, training: bool) -> list[str]:
    """
    >>> respelt("--input a b --remove-stopwords TRUE --trainer BalancedWinnow".split(), training=True)
    ['a', 'b', '--remove-stopwords']
    """
    parser = Parser(prog="arena winnow", add_help=False)
    parser.add_argument("--input", "--training-file", nargs="+", action="extend", default=[])
    for flag in ["--trainer"] if training else ["--classifier", "--output"]:
        parser.add_argument(flag)
    given, rest = parser.parse_known_args(_without_truth_values(words))
    rest += ["--json"] if "json" in given else []
    if training:
        if given.trainer not in (None, "BalancedWinnow", "BalancedWinnowTrainer"):
            raise InputError(f"The only trainer is BalancedWinnow, not '{given.trainer}'.")
        return [*given.input, *rest]
    if given.output not in (None, "-"):
        raise InputError(f"--output takes only '-'. To write a file, end the command with '> {given.output}'.")
    model = [given.classifier] if given.classifier else []
    layout = ["--layout", "mallet"] if given.output else []
    return [*model, *layout, *rest, *given.input]


def _without_truth_values(words: Sequence[str]) -> list[str]:
    kept: list[str] = []
    for word in words:
        if not (kept and kept[-1] in SWITCHES and word.lower() in ("true", "false")):
            kept.append(word)
        elif word.lower() == "false":
            kept.pop()
    return kept
