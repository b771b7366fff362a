"""The table that a combination was made from, as its run folder keeps it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import orjson

from arena.kernels.layout import Array
from arena.readers.forecasts import Forecasts
from arena.runs.folder import SHEET, Folder


class Sheet(NamedTuple):
    outcomes: Array
    advice: Array
    outcome: str
    experts: tuple[str, ...]
    carried: dict[str, list[str]]
    date: str | None
    labels: list[str]
    notes: list[str]
    switches: int


def sheet_file(table: Forecasts, switches: int) -> dict[str, bytes]:
    """The numbers are left out: the manifest has them, as the parameters of the players."""
    texts = {name: getattr(table, name) for name in Sheet._fields[2:-1]}
    return {SHEET: orjson.dumps(texts | {"switches": switches})}


def waiting_keys(labels: Sequence[str], outcomes: Array) -> Sequence[str | int]:
    """The rows after the last outcome, by their labels if those are distinct, and otherwise by their numbers."""
    known = int(np.flatnonzero(~np.isnan(outcomes)).max(initial=-1)) + 1
    return labels[known:] if len(set(labels)) == len(outcomes) else range(known + 1, len(outcomes) + 1)


def read_sheet(folder: Folder) -> Sheet:
    scenario, texts = folder.manifest["scenario"], orjson.loads(folder.stored(SHEET).read())
    outcomes = folder.array(scenario["adversaries"][0]["parameters"]["outcomes"]["array"])
    advice = folder.array(scenario["experts"][0]["parameters"]["advice"]["array"])
    return Sheet(outcomes, advice, **texts | {"experts": tuple(texts["experts"])})
