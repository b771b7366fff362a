"""A summary as tidy tables. The properties of `Result` say what each holds."""

from collections.abc import Callable
from typing import Any

import polars as pl

from arena.report.wording import Entry, final_bound, tournaments

PARTS = ("low", "high", "standard_error")


def matches(summary: Entry) -> pl.DataFrame:
    def rows(match: Entry) -> list[dict[str, Any]]:
        row = {key: match[key] for key in ("experts", "rounds", "replicas", "mean_loss")}
        row |= _columns("expected_regret", match["expected_regret"]) | _columns("actual_regret", match["actual_regret"])
        row["bound"] = final_bound(match)
        for label, forms in match["metrics"].items():
            if not forms["actual"]:
                continue
            one_form = label in match["curves"]["means"]["series"]
            for form in ("expected", "actual"):
                row |= _columns(label if one_form else f"{form}_{label}", forms[form])
        return [row]

    return _by_match(summary, rows)


def verdicts(summary: Entry) -> pl.DataFrame:
    keys = ("name", "kind", "delta", "verdict", "tightness", "reason", "replicas_needed", "observed", "metric")
    found = _by_match(summary, lambda match: [{key: bound.get(key) for key in keys} for bound in match["bounds"]])
    return found if len(found) else _by_match(summary, lambda match: [dict.fromkeys(keys)]).clear()


def quantiles(summary: Entry) -> pl.DataFrame:
    def rows(match: Entry) -> list[dict[str, Any]]:
        return [
            {"round": round, "level": each["level"], **{key: each[key][place] for key in ("value", "low", "high")}}
            for each in match["curves"]["quantiles"]
            for place, round in enumerate(match["curves"]["rounds"])
        ]

    return _by_match(summary, rows)


def curves(summary: Entry) -> pl.DataFrame:
    schema: Any = {"match": pl.Int64, "metric": pl.String, "round": pl.Int64, "mean": float, "standard_error": float}
    parts = [
        pl.DataFrame({"match": index, "metric": name, "round": match["curves"]["means"]["rounds"], **series}, schema)
        for index, match in enumerate(summary["matches"])
        for name, series in match["curves"]["means"]["series"].items()
    ]
    points = pl.concat(parts)
    return _by_match(summary, lambda match: [{}])[points["match"]].hstack(points.drop("match"))


def rankings(summary: Entry) -> pl.DataFrame:
    rows = [
        {"metric": metric, "form": tournament.get("form"), "against": setting}
        | {"rank": entry["rank"], "master": entry["master"]}
        | _columns("mean", entry["regret"])
        | _columns("behind_first", entry["behind_first"])
        for metric, tournament in tournaments(summary).items()
        for setting, ranking in [(None, tournament["overall"]), *tournament["by_adversary"].items()]
        for entry in ranking
    ]
    return pl.DataFrame(rows, infer_schema_length=None)


def growth(summary: Entry) -> pl.DataFrame:
    rows = [{key: value for key, value in fit.items() if key != "point"} | fit["point"] for fit in summary["growth"]]
    return pl.DataFrame(rows, infer_schema_length=None)


def _columns(name: str, estimate: Entry | None) -> dict[str, Any]:
    return {name: (estimate or {}).get("mean"), **{f"{name}_{part}": (estimate or {}).get(part) for part in PARTS}}


def _by_match(summary: Entry, rows_of: Callable[[Entry], list[dict[str, Any]]]) -> pl.DataFrame:
    rows = [
        {"match": index, "master": match["master"], "adversary": match["adversary"], **match["point"], **row}
        for index, match in enumerate(summary["matches"])
        for row in rows_of(match)
    ]
    return pl.DataFrame(rows, infer_schema_length=None)
