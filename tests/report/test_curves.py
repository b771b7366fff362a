from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

import arena
from arena.report import svg
from arena.report.charts import Chart, Series
from arena.scoring.curves import curve_rounds


def test_a_curve_has_the_mean_and_the_error_of_each_round():
    game = {"masters": "hedge:eta=1", "adversaries": "chaser", "replicas": 16_384 + 500, "metrics": "swap"}
    curves = arena.run(rounds=12, **game).curves
    assert curves.filter(metric="expected_regret")["round"].to_list() == list(range(1, 13))
    shorter = arena.run(rounds=7, **game).replicas
    for metric in ("expected_regret", "actual_regret", "actual_swap"):
        point, values = curves.filter(metric=metric, round=7).row(0, named=True), shorter[metric]
        assert (point["mean"], point["standard_error"]) == pytest.approx(
            (values.mean(), values.std() / len(values) ** 0.5)
        )


@pytest.mark.parametrize(("points", "kept"), [("all", 2100), (5, 5), (1, 1)])
def test_curve_points(points, kept):
    curves = arena.run(masters="ftl", adversaries="alternating", rounds=2100, replicas=1, curve_points=points).curves
    assert (len(curves.filter(metric="actual_regret")), curves["round"].max()) == (kept, 2100)


@pytest.mark.parametrize("period", [2, 3, 10, 50])
@pytest.mark.parametrize("rounds", [10_000, 1_000_000])
def test_a_long_curve_shows_a_saw_tooth_in_every_part_of_the_game(rounds, period):
    kept = curve_rounds(rounds, 2000)
    assert (len(kept) <= 2000, kept[0], kept[-1]) == (True, 1, rounds)
    for part in range(20):
        assert np.ptp(kept[kept * 20 // (rounds + 1) == part] % period) >= 0.8 * (period - 1)


def test_the_page_keeps_the_teeth_of_a_dense_curve():
    x = np.arange(100_000)
    (shape,) = svg.geometry(Chart("", "", "", "", [Series("saw", x, x % 2)]))["shapes"]
    heights = [step.split()[1] for step in shape["line"].split("L")]
    assert 200 < heights.count(heights[0]) < len(heights) - 200 < 400


def test_one_call_draws_the_masters_apart_with_bands_and_real_fonts():
    masters = ["fpl", "hedge", "ftl:label=$x_"]
    result = arena.run(masters=masters, adversaries=["chaser", "drift"], metrics="swap", rounds=30, replicas=20)
    figure = result.plot_curves("swap", log="xy", to="swap.pdf")
    left, _ = figure.axes
    assert len({line._unscaled_dash_pattern[1] and tuple(line._unscaled_dash_pattern[1]) for line in left.lines}) == 3
    assert (len(left.collections), left.get_xscale(), left.get_yscale()) == (3, "log", "log")
    assert left.lines[1].get_ydata().tolist() == result.curves.filter(match=1, metric="expected_swap")["mean"].to_list()
    figure.savefig("again.pdf")
    assert all(
        b"/FontFile2" in (pdf := Path(name).read_bytes()) and b"/Type3" not in pdf for name in ("swap.pdf", "again.pdf")
    )
    axis = Figure().subplots()
    result.plot_curves(ax=axis, against="drift", masters="hedge")
    assert [text.get_text() for text in axis.get_legend().get_texts()] == ["hedge"]
    for wrong, complaint in [
        ({"ax": axis}, "against='chaser'"),
        ({"metric": "swop"}, "'swap'"),
        ({"to": "a.doc"}, "doc"),
    ]:
        with pytest.raises(arena.InputError, match=complaint):
            result.plot_curves(**wrong)


def test_a_scripts_answer_is_in_the_report_until_the_results_change(cli):
    Path("study.py").write_text(
        "import arena\nscenario = arena.Scenario(masters='fpl', adversaries='chaser', rounds=5, replicas=2)\n"
        "def explain(result):\n    return f'<b>{len(result.replicas)} games'\n"
    )
    assert arena.run("study.py", out="run").explanation == "<b>2 games"
    assert cli("report run --export none").status == 0
    assert "&lt;b&gt;2 games" in Path("run/report.html").read_text()
    assert arena.resume("run", replicas=3).explanation is None
    assert "2 games" not in Path("run/report.html").read_text()
