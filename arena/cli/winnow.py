"""`arena winnow train` and `arena winnow classify`, which also take MALLET's spellings of their flags."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from arena.cli.main import Parser, long_flags
from arena.cli.output import Answer, tell
from arena.errors import InputError, printable, unknown

TEXT_FLAGS = ("token_regex", "preserve_case", "remove_stopwords", "stoplist_file", "extra_stopwords")
SWITCHES = ("--preserve-case", "--remove-stopwords")
"""The flags that TRUE or FALSE may follow, as in MALLET."""
REMEMBERED = (*SWITCHES, "--token-regex", "--stoplist-file", "--extra-stopwords", "--split-signed")
"""The flags of `train` that the model stores, so that `classify` refuses them."""


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True, parser_class=MalletParser)
    train = actions.add_parser("train", help="learn from labelled rows, and report how well")
    train.add_argument(
        "files",
        type=Path,
        nargs="*",
        metavar="FILE",
        help="SVMlight rows, 'name label text' lines, a folder of class folders, or the class folders themselves",
    )
    train.add_argument("--model", "--output-classifier", type=Path, metavar="OUT", help="write the model to this file")
    train.add_argument(
        "--split-signed", action="store_true", help="split each SVMlight feature into a positive and a negative part"
    )

    add = train.add_argument_group("learning").add_argument
    add("--epsilon", type=float, default=0.5, help="size of an update, between 0 and 1 (default 0.5)")
    add("--delta", type=float, default=0.1, help="a win by less than this fraction updates too (default 0.1)")
    add("--max-iterations", type=int, default=30, metavar="N", help="most passes over the rows (default 30)")
    add("--cooling-rate", type=float, default=0.5, metavar="R", help="epsilon's fall a pass (default 0.5)")
    add("--shuffle", action="store_true", help="train in a random order, not in the file's")
    add("--seed", "--random-seed", type=int, default=0, help="for shuffles, splits and folds (default 0)")

    add = train.add_argument_group("testing").add_mutually_exclusive_group().add_argument
    add(
        "--test", "--testing-file", type=Path, nargs="+", default=[], metavar="FILE", help="test on these labelled rows"
    )
    add("--training-portion", type=float, metavar="P", help="train on this random fraction, test on the rest")
    add("--cross-validation", type=int, metavar="K", help="test on K random folds, then train on all rows")

    add = train.add_argument_group("text").add_argument
    add("--token-regex", metavar="PATTERN", help="what a word is (default: MALLET's, three letters or more)")
    add("--preserve-case", action="store_true", help="do not lower the case")
    add("--remove-stopwords", action="store_true", help="leave out common English words, such as 'the'")
    add("--stoplist-file", type=Path, metavar="FILE", help="leave out the words in this file instead")
    add("--extra-stopwords", type=Path, metavar="FILE", help="leave out the words in this file as well")

    classify = actions.add_parser("classify", help="label rows with a saved model")
    add = classify.add_argument
    add("model", type=Path, metavar="MODEL", help="a file written by 'train --model'")
    add("files", type=Path, nargs="+", metavar="FILE", help="SVMlight rows, 'name text' lines, or folders of texts")
    add(
        "--text", choices=["named-lines", "lines", "whole"], help="a text is a line after its name, a line, or the file"
    )
    add("--labelled", action="store_true", help="the rows have labels, as for training: report the accuracy")
    add(
        "--layout",
        choices=["best", "mallet"],
        default="best",
        help="print the winner and its share (default), or every label and its share as MALLET does",
    )
    for action in (train, classify):
        action.add_argument("--format", choices=["svmlight", "text"], help="default: told from the content")
        action.add_argument("--encoding", default="UTF-8", help="of the files read, such as cp1252 (default UTF-8)")


def execute(arguments: Namespace) -> Answer:
    return _train(arguments) if arguments.action == "train" else _classify(arguments)


def _train(arguments: Namespace) -> Answer:
    from arena.winnow.checks import check_parameters
    from arena.winnow.classifier import PARAMETERS
    from arena.winnow.evaluation import Trainer, evaluate_model, split
    from arena.winnow.precautions import check_destination, doubts_about_training
    from arena.winnow.sources import Source, read_like

    if not arguments.files and len(arguments.test) == 2:  # train --test TEST FILE
        arguments.files = [arguments.test.pop()]
    if not arguments.files:
        raise InputError("Name the FILE to train on. See 'arena winnow train --help'.")
    parameters = {name: getattr(arguments, name) for name in PARAMETERS}
    check_parameters(**parameters)
    portion = 1.0 if arguments.training_portion is None else arguments.training_portion
    if not 0 < portion <= 1:
        raise InputError(f"--training-portion must be above 0 and at most 1, not {portion:g}.")
    if arguments.seed < 0:
        raise InputError(f"--seed must be 0 or more, not {arguments.seed}.")
    if arguments.model:
        inputs = [*arguments.files, *arguments.test, arguments.stoplist_file, arguments.extra_stopwords]
        check_destination(arguments.model, [path for path in inputs if path])

    source = Source(arguments.files, arguments.format, arguments.encoding)
    data, tokeniser = _read_training(source, arguments)
    warnings = [*data.warnings, *doubts_about_training(data, str(source), shuffled=arguments.shuffle)]
    trainer = Trainer(parameters, tokeniser, arguments.seed if arguments.shuffle else None)
    test = held_out = None
    if arguments.cross_validation is not None:
        test = trainer.cross_validate(data, arguments.cross_validation, arguments.seed)
    if portion < 1:
        data, held_out = map(data.take, split(len(data.names), portion, arguments.seed))
    model = trainer.train(data)
    if arguments.test:
        held_out = read_like(Source(arguments.test, arguments.format, arguments.encoding), model, labelled=True)
        warnings += held_out.warnings
    if held_out is not None:
        test = evaluate_model(model, held_out)
    train = evaluate_model(model, data)
    if arguments.model:
        model.save(arguments.model)

    result = {
        "format": "svmlight" if tokeniser is None else "text",
        "parameters": parameters,
        "labels": model.labels,
        "features": int(model.classifier.seen_.sum()),
        "passes": model.classifier.n_iter_,
        "train_accuracy": train["accuracy"],
        "test_accuracy": test["accuracy"] if test else None,
        "weight_sums": model.weight_sums(),
        "train": train,
        "test": test,
        "model": str(arguments.model) if arguments.model else None,
        "warnings": _warn(warnings),
    }
    return Answer(result, lambda: _show_training(result))


def _read_training(source: Any, arguments: Namespace) -> tuple[Any, Any]:
    """Return the rows and their tokeniser, and refuse flags that do not suit their kind."""
    from arena.winnow.sources import read_training

    data, tokeniser = read_training(source, _tokeniser(arguments), split_signed=arguments.split_signed)
    given = [name for name in TEXT_FLAGS if getattr(arguments, name)]
    if tokeniser is None and given:
        raise InputError(f"{source} is SVMlight, and --{given[0].replace('_', '-')} is for text.")
    if tokeniser is not None and arguments.split_signed:
        raise InputError(f"{source} is text, and --split-signed is for SVMlight rows.")
    if data.dropped and data.dropped.mostly_measurements and not arguments.token_regex:
        raise InputError(f"{source}: {data.dropped.complaint()}")
    return data, tokeniser


def _tokeniser(arguments: Namespace) -> Any:
    from arena.winnow.reading.stop_words import ENGLISH, read_stop_list, with_every_apostrophe
    from arena.winnow.reading.texts import MALLET_TOKEN, Tokeniser

    words = ENGLISH.split() if arguments.remove_stopwords and not arguments.stoplist_file else []
    for path in (arguments.stoplist_file, arguments.extra_stopwords):
        if path:
            words += read_stop_list(path, arguments.encoding)
    return Tokeniser(arguments.token_regex or MALLET_TOKEN, arguments.preserve_case, with_every_apostrophe(words))


def _show_training(result: dict[str, Any]) -> Iterator[Any]:
    from arena.winnow.evaluation import accuracy_line, evaluation_tables

    yield (
        f"Read as {result['format']}: {len(result['labels']):,} classes, {result['features']:,} features. "
        f"Passes: {result['passes']}."
    )
    yield accuracy_line("Training", result["train"])
    if test := result["test"]:
        yield accuracy_line("Cross-validated" if "folds" in test else "Test", test)
        if folds := test.get("folds"):
            yield (
                f"Over {len(folds['accuracies'])} folds: mean {folds['mean']:.4f}, standard deviation "
                f"{folds['standard_deviation']:.4f}, standard error {folds['standard_error']:.4f}"
            )
    yield from evaluation_tables(test or result["train"])
    if result["model"]:
        yield f"Model written to {result['model']}"


def _classify(arguments: Namespace) -> Answer:
    from arena.winnow.evaluation import accuracy_line, evaluate
    from arena.winnow.model import Model
    from arena.winnow.sources import Source, read_like

    model = Model.load(arguments.model)
    source = Source(arguments.files, arguments.format, arguments.encoding)
    data = read_like(source, model, labelled=arguments.labelled, unit=arguments.text)
    labels, predictions, shares = model.labels, model.predict(data), model.shares(data)
    test = evaluate(data.labels, predictions, labels) if arguments.labelled else None

    def display() -> Iterator[str]:
        shown = {label: printable(label) for label in labels}
        for name, winner, row in zip(map(printable, data.names), predictions, shares, strict=True):
            if arguments.layout == "mallet":
                yield "\t".join([name, *map("{}\t{!r}".format, shown.values(), row.tolist())])
            else:
                yield f"{name}\t{shown[winner]}\t{row.max():.4f}"
        if test:
            print(accuracy_line("Test", test), file=sys.stderr)

    result = {
        "labels": labels,
        "names": data.names,
        "predictions": predictions,
        "scores": shares,
        "test_accuracy": test["accuracy"] if test else None,
        "test": test,
        "warnings": _warn(data.warnings),
    }
    return Answer(result, display)


def _warn(warnings: Sequence[str]) -> Sequence[str]:
    for warning in warnings:
        tell(f"warning: {warning}")
    return warnings


class MalletParser(Parser):
    """A parser that also takes MALLET's spellings."""

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        arguments, extra = super().parse_known_args(respelt(args, training=self.prog.endswith("train")), namespace)
        if extra and extra[0] in REMEMBERED:
            raise InputError(f"{extra[0]} is for 'arena winnow train'. The model remembers it.")
        if extra and extra[0].startswith("--"):
            raise unknown("flag", extra[0], long_flags(self))
        return arguments, extra


def respelt(words: Sequence[str], *, training: bool) -> list[str]:
    """Return the words of a command with MALLET's spellings turned into Arena's.

    >>> respelt("--input a b --remove-stopwords TRUE --trainer BalancedWinnow".split(), training=True)
    ['a', 'b', '--remove-stopwords']
    """
    parser = Parser(prog="arena winnow", add_help=False)
    parser.add_argument("--input", "--training-file", nargs="+", action="extend", default=[])
    for flag in ["--trainer"] if training else ["--classifier", "--output"]:
        parser.add_argument(flag)
    given, rest = parser.parse_known_args(_without_truth_values(words))
    if "json" in given:
        rest.append("--json")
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
