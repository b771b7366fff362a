"""`arena winnow train` and `arena winnow classify`."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from arena.cli.answer import Answer
from arena.cli.output import tell
from arena.errors import InputError, printable


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    train = actions.add_parser("train", help="learn from labelled rows, and report how well")
    train.add_argument(
        "file",
        type=Path,
        metavar="FILE",
        help="SVMlight rows, 'name label text' lines, or a folder of classes",
    )
    train.add_argument("--model", type=Path, metavar="OUT", help="write the model to this file")

    add = train.add_argument_group("learning").add_argument
    add("--epsilon", type=float, default=0.5, help="size of an update, between 0 and 1 (default 0.5)")
    add("--delta", type=float, default=0.1, help="a win by less than this fraction updates too (default 0.1)")
    add("--max-iterations", type=int, default=30, metavar="N", help="most passes over the rows (default 30)")
    add("--cooling-rate", type=float, default=0.5, metavar="R", help="epsilon's fall a pass (default 0.5)")
    add("--shuffle", action="store_true", help="train in a random order, not in the file's")
    add("--seed", "--random-seed", type=int, default=0, help="for shuffles, splits and folds (default 0)")

    add = train.add_argument_group("testing").add_mutually_exclusive_group().add_argument
    add("--test", type=Path, metavar="FILE", help="test on these labelled rows")
    add("--training-portion", type=float, metavar="P", help="train on this random fraction, test on the rest")
    add("--cross-validation", type=int, metavar="K", help="test on K random folds, then train on all rows")

    add = train.add_argument_group("text").add_argument
    add("--token-regex", metavar="PATTERN", help="what a word is (default: MALLET's, three letters or more)")
    add("--preserve-case", action="store_true", help="do not lower the case")
    add("--stoplist-file", type=Path, metavar="FILE", help="words to leave out, with white space between")

    classify = actions.add_parser("classify", help="label rows with a saved model")
    add = classify.add_argument
    add("model", type=Path, metavar="MODEL", help="a file written by 'train --model'")
    add("file", type=Path, metavar="FILE", help="SVMlight rows, 'name text' lines, or a folder of texts")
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


def execute(arguments: Namespace) -> Answer:
    return _train(arguments) if arguments.action == "train" else _classify(arguments)


def _train(arguments: Namespace) -> Answer:
    from arena.winnow.checks import check_parameters
    from arena.winnow.classifier import PARAMETERS
    from arena.winnow.evaluation import split
    from arena.winnow.sources import check_destination, doubts_about_training, read_like, read_training
    from arena.winnow.trials import Trainer, evaluate_model

    parameters = {name: getattr(arguments, name) for name in PARAMETERS}
    check_parameters(**parameters)
    portion = 1.0 if arguments.training_portion is None else arguments.training_portion
    if not 0 < portion <= 1:
        raise InputError(f"--training-portion must be above 0 and at most 1, not {portion:g}.")
    if arguments.seed < 0:
        raise InputError(f"--seed must be 0 or more, not {arguments.seed}.")
    if arguments.model:
        inputs = [arguments.file, arguments.test, arguments.stoplist_file]
        check_destination(arguments.model, [path for path in inputs if path])

    data, tokeniser = read_training(arguments.file, arguments.format, _tokeniser(arguments))
    if tokeniser is None and (arguments.token_regex or arguments.preserve_case or arguments.stoplist_file):
        raise InputError(
            f"{arguments.file} is SVMlight; --token-regex, --preserve-case and --stoplist-file are for text."
        )
    warnings = [*data.warnings, *doubts_about_training(data, arguments.file, shuffled=arguments.shuffle)]
    trainer = Trainer(parameters, tokeniser, arguments.seed if arguments.shuffle else None)
    test = held_out = None
    if arguments.cross_validation is not None:
        test = trainer.cross_validate(data, arguments.cross_validation, arguments.seed)
    if portion < 1:
        data, held_out = map(data.take, split(len(data.names), portion, arguments.seed))
    model = trainer.train(data)
    if arguments.test:
        held_out = read_like(arguments.test, arguments.format, model, labelled=True)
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
        "test_accuracy": test and test["accuracy"],
        "weight_sums": model.weight_sums(),
        "train": train,
        "test": test,
        "model": arguments.model and str(arguments.model),
        "warnings": _warn(warnings),
    }
    return Answer(result, lambda: _show_training(result))


def _tokeniser(arguments: Namespace) -> Any:
    from arena.readers.labelled import LONGEST_STOP_LIST, read_utf8
    from arena.readers.text import MALLET_TOKEN, Tokeniser

    stop_words = read_utf8(arguments.stoplist_file, LONGEST_STOP_LIST).split() if arguments.stoplist_file else []
    return Tokeniser(arguments.token_regex or MALLET_TOKEN, arguments.preserve_case, stop_words)


def _show_training(result: dict[str, Any]) -> Iterator[Any]:
    from arena.winnow.display import accuracy_line, evaluation_tables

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
    from arena.winnow.display import accuracy_line
    from arena.winnow.evaluation import evaluate
    from arena.winnow.model import Model
    from arena.winnow.sources import read_like

    model = Model.load(arguments.model)
    data = read_like(arguments.file, arguments.format, model, labelled=arguments.labelled, unit=arguments.text)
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
        "test_accuracy": test and test["accuracy"],
        "test": test,
        "warnings": _warn(data.warnings),
    }
    return Answer(result, display)


def _warn(warnings: Sequence[str]) -> Sequence[str]:
    for warning in warnings:
        tell(f"warning: {warning}")
    return warnings
