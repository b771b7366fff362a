"""Adding new rows, late outcomes and new models to the table of an earlier run.

The whole table is then played again. So the result is that of one run, and a dated row that comes twice counts once.
"""

from typing import Any

import attrs
import numpy as np

from arena.errors import InputError
from arena.forecasting.reading.joining import overlaid, stacked
from arena.forecasting.reading.leak_checks import ask_about_repeats
from arena.forecasting.reading.roles import BOOKKEEPING, CYCLE, is_named
from arena.forecasting.reading.table import Forecasts, earlier_alike, groups_of
from arena.forecasting.reading.times import due_of, horizons_of, is_clock_change, levels_of, times_of
from arena.forecasting.sheet import Sheet
from arena.kernels.layout import Array
from arena.plugins.description import NeedsCode, rebuild_plain
from arena.plugins.trust import NeedsTrust
from arena.store.folder import Folder
from arena.tables.grid import Question, check_size

_REPLACED_BY = {"issued": "known_through", "known_through": "issued", "dated": "parts", "quantile": "loss"}
"""Giving the first option anew ends the stored value of the second."""


def settings_of(folder: Folder, earlier: Sheet, given: dict[str, Any]) -> dict[str, Any]:
    """Return the keywords of `combine`: those given, and otherwise those of the earlier run."""
    scenario = folder.manifest["scenario"]
    loss = rebuild_plain(scenario["loss"])
    stored = {"outcome": earlier.outcome, "gradient": scenario["gradient"], "range": loss.domain, **earlier.options}
    stored |= attrs.asdict(earlier.roles) | {"loss": None if earlier.roles.quantile else loss}
    stored |= {other: None for name, other in _REPLACED_BY.items() if given.get(name, stored[name]) != stored[name]}
    try:
        stored |= {} if "masters" in given else {"masters": [rebuild_plain(each) for each in scenario["masters"]]}
    except (NeedsCode, NeedsTrust):
        labels = ", ".join(str(each["label"]) for each in scenario["masters"])
        raise InputError(
            f"Nothing in a run's folder is executed, so give its masters again with --master: {labels}."
        ) from None
    return {name: value for name, value in stored.items() if value is not None} | given


def continued(earlier: Forecasts, new: Forecasts, append: bool) -> Forecasts:
    """Merge new rows into the earlier table. A new cell replaces the earlier one of its row, unless it is blank."""
    count = len(earlier)
    for name in new.roles.keys:
        if name not in earlier.carried:
            raise InputError(f"{earlier.places.source} lacks the column '{name}', which tells the new rows apart.")
    both = stacked(earlier, new)
    places = np.full(len(new), -1) if append else _places(both, count)
    _require_revisions(earlier, new, places)
    is_new = places < 0
    places[is_new] = count + np.arange(is_new.sum())
    taken = np.append(np.arange(count), count + np.flatnonzero(is_new))
    added = [name for name in new.experts if name not in earlier.experts]
    experts = new.experts if set(earlier.experts) <= set(new.experts) else (*earlier.experts, *added)
    experts = tuple(sorted(experts)) if new.roles.expert_column else experts
    check_size(both.places.source, len(taken), len(experts))
    values, columns = np.full((len(taken), 1 + len(experts)), np.nan), {name: i for i, name in enumerate(experts, 1)}
    for table, rows in ((earlier, np.arange(count)), (new, places)):
        cells = np.ix_(rows, np.array([0, *(columns[name] for name in table.experts)]))
        values[cells], revisions = overlaid(values[cells], np.column_stack([table.outcomes, table.advice]))
    taken[places] = count + np.arange(len(places))
    shown = places if len(places) == len(taken) else np.arange(len(taken))  # The whole table again keeps its order.
    pairs = list(zip(taken[shown].tolist(), np.where(shown < count, shown, taken[shown]).tolist(), strict=True))
    note = f"It continues {earlier.places.source}: {is_new.sum():,} rows are new, and {(~is_new).sum():,} were there."
    merged = attrs.evolve(
        both,
        outcomes=values[shown, 0],
        experts=experts,
        advice=values[shown, 1:],
        carried={name: tuple(own[row] or own[old] for row, old in pairs) for name, own in both.carried.items()},
        places=attrs.evolve(both.places, numbers=np.arange(1, len(taken) + 1)),
        notes=(*new.notes, note, *([f"New experts: {', '.join(added)}."] if added else []), *revisions),
    )
    if new.roles.dated and new.date_order != "unchecked" and (append or new.roles != earlier.roles):
        ask_about_repeats(attrs.evolve(merged, roles=attrs.evolve(new.roles, expert_column=None)))
    return merged


def _places(both: Forecasts, count: int) -> Array:
    """Return each new row's place among the first `count` rows, which are the earlier ones, or else -1."""
    roles = both.roles
    if not roles.dated or (both.date_order == "unchecked" and not roles.made):
        raise Question(
            f"{both.places.source}: without dates, a new row cannot be told from one that is sent again. Give "
            "--append to add every row, or name a column of dates or steps with --dated.",
            append=True,
        )
    due = due_of(both)
    if is_named(roles.dated, CYCLE) and not due.are_dates and due.ticks[count:].max() < due.ticks[:count].max():
        raise Question(
            f"{both.places.source}: the new rows may be corrections, or later ones with the same '{roles.dated}'. "
            "Date the rows in full, or give --append and --dates unchecked to add them at the end.",
            append=True,
            dates="unchecked",
        )
    times = [times_of(both, roles.made).ticks] if roles.made else [horizons_of(both)[0]] if roles.horizon else []
    keys = both.groups(roles.by, levels_of(both), due.ticks, *times)
    earlier, new = keys[:count], keys[count:]
    keys = groups_of([keys, np.append(earlier_alike(earlier), earlier_alike(new))], len(keys))
    places = np.full(len(keys), -1)
    places[keys[:count]] = np.arange(count)
    return places[keys[count:]]


def _require_revisions(earlier: Forecasts, new: Forecasts, places: Array) -> None:
    """Refuse a row that changes an earlier forecast and has another label, since it may belong to another series."""
    rows, shared = np.flatnonzero(places >= 0), [name for name in new.experts if name in earlier.experts]
    before, after = (each.advice[:, [each.experts.index(name) for name in shared]] for each in (earlier, new))
    revised = rows[(abs(before[places[rows]] - after[rows]) > 0).any(axis=1)].tolist()
    if (
        revised[:1] == [0]
        and not new.roles.made
        and is_clock_change(np.arange(len(earlier)) == places[0], due_of(earlier))
    ):
        raise InputError(
            f"{new.places.name(0, new.roles.dated)}: some clocks showed that hour twice, so the row may be new or a "
            "correction. Start the file earlier, or give --append if every row is new."
        )
    for name in new.unexplained:
        if name not in earlier.carried or is_named(name, f"index|{BOOKKEEPING}"):
            continue
        for row in revised:
            if (old := earlier.carried[name][places[row]]) and new.carried[name][row] not in ("", old):
                raise Question(
                    f"{new.places.name(row, name)}: the earlier row for that date has {old[:40]!r}. If the column "
                    "names series, give it to --by. If it does not, give it to --exclude.",
                    by=[*new.roles.by, name],
                )
