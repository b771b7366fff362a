"""Prints docs/catalogue.md from the installed players."""

import itertools

import arena
from arena.core.game import Full
from arena.plugins import registry
from arena.plugins.catalogue import PLURALS, catalogue
from arena.rules.feedback.graph import Graph
from arena.rules.feedback.labels import Labels

VARIED = ("rate", "tuning", "feed", "variant", "rule", "estimator")
FIXED_RATE = {"hedge": "eta=0.1", "ml-prod": "eta=0.1", "boa": "eta=0.1"}


def row(*cells):
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def players(kind, entries):
    yield from (f"## {kind.capitalize()}", "", "| Name | What it is | Parameters, the default first |", "|---|---|---|")
    for entry in entries:
        role = f" Sight `{entry['sight']}`; sets the {entry['sets']}." if "sight" in entry else ""
        parameters = " ".join(f"`{name}={values}`" for name, values in entry["parameters"].items())
        yield row(f"`{entry['name']}`", entry["summary"] + role, parameters)
    yield ""


def variants(entry):
    axes = [[f"{key}={v}" for v in values.split("|")] for key, values in entry["parameters"].items() if key in VARIED]
    for options in [*itertools.product(*axes), *([FIXED_RATE[n]] for n in [entry["name"]] if n in FIXED_RATE)]:
        yield f"{entry['name']}:{','.join(options)}".rstrip(":")


def bounds(masters):
    yield from ("## Bounds", "", "Each is listed with the first spec that states it. Unless marked, it is claimed")
    yield from ("against oblivious, adaptive and informed adversaries, if the master draws afresh in every round.", "")
    yield from ("| Spec | Bound | Kind | Claim | Source |", "|---|---|---|---|---|")
    games = [arena.Game(4, 100, decisions=arena.GridPaths(1, 1), feedback=each) for each in (Full(), Graph(), Labels())]
    for entry in masters:
        seen = set()
        for spec in variants(entry):
            try:
                stated = [bound for game in games for bound in arena.master(spec).bounds(game)]
            except arena.InputError:
                continue
            for bound in stated:
                if (bound.name, bound.formula) not in seen:
                    seen.add((bound.name, bound.formula))
                    kind = bound.kind + (f", of the {bound.metric}" if bound.kind == "mean" else "")
                    kind += f", {bound.against} only" if bound.against != "informed" else ""
                    yield row(f"`{spec}`", bound.name, kind, f"`{bound.formula}`", bound.source)


def page():
    listing = catalogue()
    yield from ("# Catalogue", "", "Generated from the code by `docs/catalogue.py`.")
    yield "`arena list NAME` explains each parameter of a player."
    yield "Below, T is the round, n the number of experts, s an expert's total loss and k its"
    yield from ("complexity; a master's file defines the other letters.", "")
    for kind, plural in PLURALS.items():
        listing[plural] = [e for e in listing[plural] if registry.is_built_in(registry.entries(kind)[e["name"]][0])]
        yield from players(plural, listing[plural])
    yield from bounds(listing["masters"])


if __name__ == "__main__":
    print("\n".join(page()))
