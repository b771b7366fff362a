"""`arena check`: try to refute what a plug-in declares."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import Any

from arena.cli.output import Answer


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("spec", metavar="SPEC", help="a master, adversary or expert: a name or file.py:Class")
    parser.add_argument("--kind", choices=("master", "adversary", "expert"), help="where a name has several")


def execute(arguments: Namespace) -> Answer:
    from arena.conformance import check
    from arena.report.wording import Table

    findings = check(arguments.spec, kind=arguments.kind)
    failed = [finding for finding in findings if finding.passed is False]

    def display() -> Iterator[Any]:
        words = {True: "passed", False: "FAILED", None: "skipped"}
        rows = [[f.kind, f.name, words[f.passed], f.detail.partition("\n")[0]] for f in findings]
        yield Table(arguments.spec, ["as", "check", "verdict", "detail"], rows)
        yield from next((finding.detail.split("\n")[1:] for finding in failed if "\n" in finding.detail), [])
        yield f"{len(failed)} of {len(findings)} checks failed." if failed else "No check refuted it."

    data = {"spec": arguments.spec, "ok": not failed, "checks": [finding._asdict() for finding in findings]}
    return Answer(data, display, int(bool(failed)))
