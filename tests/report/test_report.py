import html
import os
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure

import arena
from arena.report import svg
from arena.report.charts import Chart, Series

NAMES = ["<script>document.title='run'</script>", "$x_", '$a^$ [bold] _low & "q"']


@pytest.fixture
def result():
    masters = [type(arena.master(spec))(label=name) for spec, name in zip(("fpl", "hedge", "ftl"), NAMES, strict=True)]
    return arena.run(masters=masters, adversaries=["chaser", "alternating"], rounds=40, replicas=500, out="run")


def in_chromium(page, *flags):
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if browser is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not installed")
    quiet = [
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
    ]
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    command = [
        browser,
        "--headless",
        *quiet,
        *as_root,
        f"--user-data-dir={Path('profile').resolve()}",
        *flags,
        page.resolve().as_uri(),
    ]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout


@pytest.mark.slow
def test_the_page_in_chromium(result):
    page = result.path / "report.html"
    dom = in_chromium(page, "--dump-dom")
    assert "<script" not in dom
    assert all(name in html.unescape(dom) for name in NAMES)
    assert dom.index("Bounds in this run") < dom.index("<svg")
    assert all(f'id="{name}"' in dom for name in result.figures)
    assert not re.search(r"(src|href)=|url\((?!#)|@import|[ML]nan", page.read_text())
    in_chromium(page, f"--screenshot={Path('page.png').resolve()}", "--window-size=1200,2000")
    from matplotlib.image import imread

    pixels = (imread("page.png")[..., :3] * 255).round()
    assert (abs(pixels - (0xD5, 0x5E, 0x00)).max(axis=2) < 30).sum() > 200  # The second master's line.


def test_names_stay_text_in_exported_figures_and_the_terminal(result, cli, monkeypatch):
    import matplotlib

    from arena.report.plots import export

    monkeypatch.setitem(matplotlib.rcParams, "svg.fonttype", "none")
    path, _ = export([result.figures["comparison-0"], result.figures["match-2-regret"]], Path("figures"), ["svg"])
    assert set(NAMES) <= {element.text for element in ElementTree.parse(path).iter()}
    assert "[bold]$x_" in cli("run --master fpl:label=[bold]$x_ --adversary chaser --rounds 2").out


@pytest.mark.slow
def test_the_report_command_redraws_and_exports(cli):
    cli("run --master fpl --adversary chaser --rounds 20 --replicas 200 --out run")
    Path("run/report.html").unlink()
    files = cli("report run --json").json["figures"]
    assert {Path(name).name for name in files} == {
        f"match-0-{name}.{suffix}"
        for name in ("regret", "distribution", "tail", "weights", "losses")
        for suffix in ("pdf", "svg", "png")
    }
    assert Path("run/figures/match-0-tail.pdf").read_bytes().startswith(b"%PDF")
    assert Path("run/report.html").is_file()


def test_plots_show_the_results_on_the_given_axis(result):
    axis = Figure().subplots()
    assert result.plot("regret", axis, match=1) is axis
    ends = [axis.lines[index].get_ydata()[-1] for index in (-4, -2, -1)]
    assert ends == pytest.approx(result.matches.select("actual_regret", "expected_regret", "bound").row(1))
    assert result.plot("tail", Figure().subplots()).get_yscale() == "log"
    assert result.plot("losses", Figure().subplots()).lines[-1].get_ydata()[-1] == result.replicas["actual_regret"][0]
    assert len(result.plot("tournament", Figure().subplots()).texts) == 6
    assert "Bounds in this run" in result._repr_html_()


def test_svg_geometry_puts_a_value_at_its_tick():
    drawn = svg.geometry(Chart("c", "", "", "", [Series("s", [0, 50, 100], [1e-4, None, 1.0])], log_y=True))
    ticks = {label: at for at, label in drawn["y_ticks"]}
    points = np.array([step.split() for step in drawn["shapes"][0]["line"].split("M")[1:]], dtype=float)
    assert points[:, 1].tolist() == [ticks["0.0001"], ticks["1"]]
    assert points[:, 0].tolist() == [drawn["x_ticks"][0][0], drawn["x_ticks"][-1][0]]


def test_a_result_stays_as_it_was_when_its_run_is_extended():
    small = arena.run(masters="fpl", adversaries="chaser", rounds=10, replicas=50)
    assert len(arena.resume(small, replicas=80).replicas) == 80
    assert len(small.replicas) == 50
    assert small.plot("regret", Figure().subplots()).lines
    assert "over 50 replicas" in small._repr_html_()
