"""Adding new rows, late outcomes and new models to the table of an earlier run.

The whole table is then played again. So the result is that of one run, and a row that comes twice counts once.
"""

from typing import Any

import attrs
import numpy as np

from arena.errors import InputError
from arena.forecasting.sheet import Sheet
from arena.forecasting.undated import start_without_dates
from arena.kernels.layout import Array
from arena.plugins.description import NeedsCode, rebuild_plain
from arena.plugins.trust import NeedsTrust
from arena.readers.panels.dating import BOOKKEEPING
from arena.readers.panels.layout import Layout, is_named
from arena.readers.panels.parts import due_of
from arena.readers.panels.steps import CYCLES
from arena.readers.panels.table import Forecasts, codes_of, earlier_alike, groups_of
from arena.readers.panels.times import durations_in, is_repeated_hour, levels_of, times_of
from arena.readers.tables.grid import Places, check_size
from arena.runs.folder import Folder


def settings_of(folder: Folder, earlier: Sheet, given: dict[str, Any]) -> dict[str, Any]:
    """Those of the earlier run, as keywords of `combine`, where no others are given."""
    scenario = folder.manifest["scenario"]
    loss = rebuild_plain(scenario["loss"])
    stored = {"outcome": earlier.outcome, "gradient": scenario["gradient"], "range": loss.domain, **earlier.options}
    stored |= attrs.asdict(earlier.layout) | ({} if earlier.layout.quantile or "quantile" in given else {"loss": loss})
    try:
        stored |= {} if "masters" in given else {"masters": [rebuild_plain(each) for each in scenario["masters"]]}
    except (NeedsCode, NeedsTrust):
        labels = ", ".join(str(each["label"]) for each in scenario["masters"])
        raise InputError(
            f"Nothing in a run's folder is executed, so give its masters again with --master: {labels}."
        ) from None
    return {name: value for name, value in stored.items() if value is not None} | given


def continued(earlier: Forecasts, new: Forecasts, layout: Layout, order: str | None) -> Forecasts:
    """A cell of the new table replaces the earlier one, unless it is blank."""
    count, is_outcomes_only = len(earlier.outcomes), not new.experts
    if not is_outcomes_only:
        for name in (name for name in layout.keys if name not in new.carried and name in earlier.carried):
            raise InputError(
                f"{new.places.source} lacks the column '{name}', which tells the earlier rows apart. "
                f"If it holds only outcomes, give --exclude for {', '.join(new.experts[:5])}."
            )
    for name in (name for name in new.layout.keys if name not in earlier.carried):
        raise InputError(f"{earlier.places.source} lacks the column '{name}', which tells the new rows apart.")
    both = _stacked(earlier, new)
    keys = _keys(both, count, order)
    if is_outcomes_only:
        return _with_outcomes(earlier, new, keys)
    places = _places(keys[:count], keys[count:])
    is_new = places < 0
    _require_revisions(earlier, new, places, order)
    places[is_new] = count + np.arange(is_new.sum())
    taken = np.append(np.arange(count), count + np.flatnonzero(is_new))
    added = [name for name in new.experts if name not in earlier.experts]
    experts = new.experts if set(earlier.experts) <= set(new.experts) else (*earlier.experts, *added)
    experts = tuple(sorted(experts)) if layout.expert_column else experts
    check_size(both.places.source, len(taken), len(experts))
    values, columns = np.full((len(taken), 1 + len(experts)), np.nan), {name: i for i, name in enumerate(experts, 1)}
    changed = 0
    for table, rows in ((earlier, np.arange(count)), (new, places)):
        cells = np.ix_(rows, np.array([0, *(columns[name] for name in table.experts)]))
        values[cells], changed = _overlaid(values[cells], np.column_stack([table.outcomes, table.advice]))
    taken[places] = count + np.arange(len(places))
    shown = places if len(places) == len(taken) else np.arange(len(taken))  # The whole table again keeps its order.
    note = f"It continues {earlier.places.source}: {is_new.sum():,} rows are new, and {(~is_new).sum():,} were there."
    return attrs.evolve(
        both,
        outcomes=values[shown, 0],
        experts=experts,
        advice=values[shown, 1:],
        carried={name: _cells(cells, taken[shown], shown, count) for name, cells in both.carried.items()},
        places=attrs.evolve(both.places, numbers=np.arange(1, len(taken) + 1)),
        notes=(*new.notes, note, *([f"New experts: {', '.join(added)}."] if added else []), *_changes(changed)),
    )


def _stacked(earlier: Forecasts, new: Forecasts) -> Forecasts:
    """The carried columns of both, the earlier rows first."""
    outcomes = np.append(earlier.outcomes, new.outcomes)
    carried = {
        name: tuple(cell for each in (earlier, new) for cell in each.carried.get(name) or [""] * len(each.outcomes))
        for name in earlier.carried | new.carried
    }
    places = Places(f"{earlier.places.source} followed by {new.places.source}", "row", np.arange(1, len(outcomes) + 1))
    advice = np.empty((len(outcomes), 0))
    if not new.layout.dated or new.layout.is_one_run_of_dates:
        advice = np.vstack(_shared_advice(earlier, new))
    return attrs.evolve(new, outcomes=outcomes, advice=advice, carried=carried, places=places)


def _shared_advice(earlier: Forecasts, new: Forecasts) -> list[Array]:
    """Each table's forecasts by the experts that both have."""
    shared = [name for name in new.experts if name in earlier.experts]
    return [each.advice[:, [each.experts.index(name) for name in shared]] for each in (earlier, new)]


def _keys(both: Forecasts, count: int, order: str | None) -> Array:
    """Equal for the rows that are about the same forecast. The first `count` rows are the earlier ones."""
    layout, rows = both.layout, len(both.outcomes)
    if not layout.dated or (order == "unchecked" and not layout.issued):
        if not layout.is_one_run_of_dates:
            raise InputError("To continue several series, the rows need dates. Name their column with --dated.")
        return np.append(np.arange(count), np.arange(rows - count) + start_without_dates(both, count))
    columns = [codes_of(both.carried[name]) for name in layout.by]
    columns += [levels_of(both, layout.quantile)] if layout.quantile else []
    columns += [durations_in(both, layout.horizon)[0]] if layout.horizon else []
    columns += [times_of(both, layout.issued, order).ticks] if layout.issued else []
    columns.append(due_of(both, order).ticks)
    return groups_of(columns, rows)


def _places(earlier: Array, new: Array) -> Array:
    """Each new row's place among the earlier ones, or -1. A key that comes twice in both is paired in order."""
    turns = np.append(earlier_alike(earlier), earlier_alike(new))
    keys = groups_of([np.append(earlier, new), turns], len(turns))
    places = np.full(len(keys), -1)
    places[keys[: len(earlier)]] = np.arange(len(earlier))
    return places[keys[len(earlier) :]]


def _require_revisions(earlier: Forecasts, new: Forecasts, places: Array, order: str | None) -> None:
    """A row that changes a forecast must be the same row, and not one that a single run would keep or refuse."""
    rows, (before, after) = np.flatnonzero(places >= 0), _shared_advice(earlier, new)
    revised = rows[(abs(before[places[rows]] - after[rows]) > 0).any(axis=1)].tolist()
    layout = new.layout
    _require_same_series(earlier, new, new.unexplained, revised, places)
    if revised and layout.dated and order != "unchecked":
        due, every = due_of(new, order), due_of(earlier, order).ticks
        if layout.dated.lower() in CYCLES and not due.are_dates:
            raise InputError(
                f"{new.place(revised[0], layout.dated)}: the row may be a correction, or a later one with the same "
                f"{layout.dated}. Date the rows in full, and run the whole table again."
            )
        first = due.ticks[:1]
        is_split = due.are_dates and not due.has_zone and not layout.issued and (due.ticks == first).sum() == 1
        if is_split and revised[0] == 0 and is_repeated_hour(first, every):
            raise InputError(
                f"{new.place(0, layout.dated)}: some clocks showed that hour twice, so the row may be new or a "
                "correction. Start the file an hour or more earlier."
            )


def _require_same_series(earlier: Forecasts, new: Forecasts, names: list[str], rows: list[int], places: Array) -> None:
    """These new rows change the earlier ones in their `places`."""
    for name in (name for name in names if name in earlier.carried and not is_named(name, f"index|{BOOKKEEPING}")):
        for row in rows:
            if (old := earlier.carried[name][places[row]]) and new.carried[name][row] not in ("", old):
                raise InputError(
                    f"{new.place(row, name)}: the earlier row for that date has {old[:40]!r}. If the column names "
                    "series, give it to --by. If it does not, give it to --exclude."
                )


def _with_outcomes(earlier: Forecasts, new: Forecasts, keys: Array) -> Forecasts:
    """An outcome reaches every forecast of it, whenever that was issued."""
    count, known = len(earlier.outcomes), np.flatnonzero(~np.isnan(new.outcomes))
    outcomes = np.full(keys.max() + 1, np.nan)
    outcomes[keys[count + known]] = new.outcomes[known]
    if (differing := known[outcomes[keys[count + known]] != new.outcomes[known]]).size:
        raise InputError(f"{new.place(differing[0], new.outcome)}: a later row gives another outcome for that date.")
    places = _places(keys[:count], keys[count:])
    constant = [name for name in new.unexplained if len(set(earlier.carried.get(name, ())) - {""}) == 1]
    _require_same_series(earlier, new, constant, known[places[known] >= 0].tolist(), places)
    merged, changed = _overlaid(earlier.outcomes, outcomes[keys[:count]])
    used = np.isin(keys[count + known], keys[:count]).sum()
    note = (
        f"It continues {earlier.places.source} with outcomes alone, of which {used:,} of {len(known):,} were forecast."
    )
    return attrs.evolve(earlier, outcomes=merged, notes=(*new.notes, note, *_changes(changed)))


def _overlaid(earlier: Array, new: Array) -> tuple[Array, int]:
    """The values, and how many known ones were changed."""
    merged = np.where(np.isnan(new), earlier, new)
    return merged, int((~np.isnan(earlier) & (merged != earlier)).sum())


def _changes(count: int) -> list[str]:
    return [f"{count:,} earlier value(s) were revised, and count as if they had always been so."] if count else []


def _cells(cells: tuple[str, ...], latest: Array, places: Array, count: int) -> tuple[str, ...]:
    pairs = zip(latest.tolist(), places.tolist(), strict=True)
    return tuple(cells[row] or (cells[place] if place < count else "") for row, place in pairs)
