import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from playing import transcript

import arena
from arena.core.normal_form import NormalForm
from arena.report.matrix_games import figures
from arena.rules.plain_loop import rounds_of
from arena.rules.seating import Seating
from arena.scenario.plan import plan

NAMES = ("duality", "last_duality", "coarse", "correlated")
PENNIES = {
    ("hedge:eta=0.5", False, 100): (0.029106289, 0.253593990, 0.016939278, 0.016939278),
    ("hedge:eta=0.5", False, 1000): (0.009525461, 0.494250626, 0.005390122, 0.007700056),
    ("optimistic-hedge:eta=0.5", False, 100): (0.012656090, 0.200837689, 0.006681271, 0.006681271),
    ("optimistic-hedge:eta=0.5", False, 1000): (0.000879320, 0.000094151, 0.000715651, 0.000715651),
    ("regret-matching-plus", False, 100): (0.025527774, 0.174987899, 0.015357407, 0.016933804),
    ("regret-matching-plus", False, 1000): (0.005769379, 0.154832681, 0.002921685, 0.005283876),
    ("regret-matching-plus", True, 100): (0.003890091, 0.063905855, 0.008429194, 0.016452469),
    ("regret-matching-plus", True, 1000): (0.000825443, 0.045154635, 0.001747531, 0.002854190),
}


def gaps(result):
    return {name: gap and gap["mean"] for name, gap in result.summary["matches"][0]["gaps"].items()}


@pytest.mark.slow
@pytest.mark.parametrize(("player", "alternate", "rounds"), PENNIES)
def test_the_reference_gaps(player, alternate, rounds):
    result = arena.run(game="biased-pennies", players=[player] * 2, alternate=alternate, rounds=rounds, replicas=1)
    assert [gaps(result)[name] for name in NAMES] == pytest.approx(PENNIES[player, alternate, rounds], abs=6e-10)
    assert not result.violated


@pytest.mark.slow
@settings(max_examples=12)
@given(
    st.lists(st.integers(1, 4), min_size=2, max_size=3),
    st.sampled_from([("expected", "full"), ("draws", "full"), ("draws", "bandit"), ("expected", "bandit")]),
    st.booleans(),
    st.integers(0, 1000),
)
def test_the_gaps_are_the_players_regrets(actions, how, zero_sum, seed):
    (feed, feedback), rng, form = how, np.random.default_rng(seed), "expected" if how[0] == "expected" else "actual"
    zero_sum &= len(actions) == 2
    game = 7 * rng.random(actions if zero_sum else (len(actions), *actions)) - 3
    players = ["exp3", "tsallis-inf", "exp3-ix"] if feedback == "bandit" else ["fpl", "blum-mansour", "regret-matching"]
    result = arena.run(
        game=game,
        players=players[: len(actions)],
        feed=feed,
        feedback=feedback,
        metrics="swap",
        rounds=15,
        replicas=2,
        seed=seed,
    )
    regrets, swaps = (result.replicas[f"{form}_{name}"].to_numpy().reshape(-1, 2) / 15 for name in ("regret", "swap"))
    first = result.replicas.filter(match=0)
    assert first["coarse"].to_numpy() == pytest.approx(regrets.max(axis=0), abs=1e-12)
    assert first["correlated"].to_numpy() == pytest.approx(swaps.max(axis=0), abs=1e-12)
    if zero_sum:
        assert first["duality"].to_numpy() == pytest.approx(regrets.sum(axis=0), abs=1e-12)
    assert not result.violated


@pytest.mark.slow
@settings(max_examples=8)
@given(st.lists(st.integers(2, 4), min_size=2, max_size=3), st.integers(0, 1000))
def test_optimistic_players_regrets_sum_to_a_constant(actions, seed):
    eta, game = 1 / (len(actions) - 1), f"random:actions={actions},zero_sum=false,seed={seed}"
    result = arena.run(game=game, players=[f"optimistic-hedge:eta={eta}"] * len(actions), rounds=150, replicas=1)
    assert result.matches["expected_regret"].sum() <= np.log(actions).sum() / eta + len(actions) * eta / 4


@settings(max_examples=8)
@given(st.integers(0, 1000))
def test_alternating_regrets_are_at_least_the_gap_and_the_plain_loop_agrees(seed):
    game = {"game": f"random:actions=[3,4],seed={seed}", "players": ["regret-matching-plus"] * 2, "alternate": True}
    result = arena.run(**game, rounds=30, replicas=1)
    assert 30 * gaps(result)["duality"] <= result.matches["expected_regret"].sum() + 1e-12
    views = plan(arena.Scenario(**game, rounds=30)).matches
    for plain, refereed in zip(rounds_of(Seating(views[0], range(2))), transcript(views[1], range(2)), strict=True):
        assert all((a == b).all() for a, b in zip(plain.strategies, refereed.strategies, strict=True))


def test_hedge_spirals_out_from_an_interior_equilibrium():
    match = plan(arena.Scenario(game="biased-pennies", players=["hedge:eta=0.5"] * 2, rounds=200)).matches[0]
    logs = [np.log(np.hstack(played.strategies)[0]) for played in transcript(match, range(1))]
    assert (np.diff(np.array(logs) @ [-0.2, -0.8, -0.4, -0.6]) > 0).all()


@pytest.mark.slow
def test_regret_matching_plus_finds_the_value_of_kuhn_poker():
    result = arena.run(game="kuhn-poker", players=["regret-matching-plus"] * 2, alternate=True, rounds=1500, replicas=1)
    play = result.summary["matches"][0]["play"]
    assert (play["value"], play["unit"], gaps(result)["duality"] < 5e-3) == (pytest.approx(-1 / 18), "payoff", True)
    assert play["reached"] == pytest.approx(-1 / 18, abs=1e-3)


def test_the_named_games_have_their_equilibria():
    equilibria = {
        "biased-pennies": ([0.2, 0.8], [0.4, 0.6], 0.4),
        "weighted-rps": ([0.25, 0.5, 0.25], [0.25, 0.5, 0.25], 0.5),
        "shapley": ([1 / 3] * 3, [1 / 3] * 3, 2 / 3),
        "chicken": ([1 / 3, 2 / 3], [1 / 3, 2 / 3], 1 / 3),
    }
    for name, (first, second, loss) in equilibria.items():
        form = NormalForm(arena.Scenario(game=name, players="ftl").game)
        strategies = [np.array([first]), np.array([second])]
        losses = [form.losses_of(player, strategies) for player in range(2)]
        paid = [(strategy * each).sum() for strategy, each in zip(strategies, losses, strict=True)]
        assert [each.min() for each in losses] == pytest.approx(paid) and paid[0] == pytest.approx(loss)
        assert not form.is_zero_sum or form.value == pytest.approx(loss)


def test_the_constant_bound_does_not_survive_draws():
    game = {"game": "biased-pennies", "players": ["optimistic-hedge:eta=0.5"] * 2, "feed": "draws", "replicas": 300}
    assert arena.run(**game).matches["actual_regret"].sum() == pytest.approx(4.3, abs=0.7)
    assert 4 * math.log(2) + 0.25 < 4.3 - 0.7


def test_hedge_finds_no_correlated_equilibrium():
    found = gaps(arena.run(game="weighted-rps", players=["hedge:eta=0.5"] * 2, replicas=1))
    assert (found["coarse"], found["correlated"]) == pytest.approx((0.005, 0.113), abs=6e-4)


def test_each_player_is_a_task_that_sees_only_its_own_game():
    told = []

    class Waiting(arena.WeightedMaster):
        async def decide(self, state, turn):
            told.append((turn.game.experts, hasattr(turn.game.protocol, "form")))
            return self.commit(np.full(turn.game.experts, 1 / turn.game.experts), turn)

        gives_law = True

    arena.run(game="random:actions=[2,3]", players=[Waiting(), "hedge"], rounds=2, replicas=1)
    assert set(told) == {(2, False)}


NFG = 'NFG 1 R "pennies" { "Row" "Column" } { 2 2 }\n0 4 3 1 4 0 2 2\n'
WITH_OUTCOMES = (
    'NFG 1 R "a \\" title" { "Row" "Column" }\n{ { "up" "down" } { "left" "right" } }\n"a comment"\n'
    '{ { "" 0, 4 } { "b" 6/2, 1.0 } { "" 4, 0 } { "" 2, 2e0 } }\n1 2 3 4'
)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spec", "files", "scale"),
    [
        ("a.csv", {"a.csv": "1,0\n0.25,0.5\n"}, 1),
        ("a.CSV", {"a.CSV": "Pennies\n\nleft;right\n1;0\n0,25;0,5\n"}, 1),
        ("matrix:path=a.csv,payoffs=true", {"a.csv": "0,4\n3,2\n"}, 4),
        ("matrix:path=a.csv,second=b.csv", {"a.csv": "4,0\n1,2\n", "b.csv": "0,4\n3,2\n"}, 4),
        ("a.nfg", {"a.nfg": NFG}, 4),
        ("a.nfg", {"a.nfg": WITH_OUTCOMES}, 4),
    ],
)
def test_a_game_from_a_file_is_scaled_and_replays_without_it(cli, spec, files, scale):
    for name, text in files.items():
        Path(name).write_text(text)
    players = "--player regret-matching-plus --player regret-matching-plus"
    done = cli("run --game", spec, players, "--rounds 100 --replicas 2 --out run --json")
    assert done.json["matches"][0]["gaps"]["duality"]["mean"] == pytest.approx(0.025527774 * scale)
    for name in files:
        Path(name).unlink()
    assert (
        cli("replay run").status == cli("resume run --replicas 3").status == cli("report run --export none").status == 0
    )


@given(st.integers(0, 10**6))
def test_no_small_matrix_is_taken_for_a_table_with_totals_or_row_numbers(seed):
    rng = np.random.default_rng(seed)
    matrix = rng.integers(-1, 4, rng.integers(1, 6, 2))
    matrix[:, 0] = np.arange(len(matrix)) + seed % 2
    matrix[-1, 1:] = matrix[:-1, 1:].sum(axis=0)
    np.savetxt("a.csv", matrix, "%d", ",")
    assert (arena.Matrix("a.csv").numbers == matrix).all()


@pytest.mark.parametrize(
    ("name", "text", "complaint"),
    [
        ("a.csv", "1,0\n1\n0,1\n", "line 2"),
        ("a.csv", "1,0\n1,0,1\n", "line [12]"),
        ("a.csv", "1,0\n1,x\n", "line 2"),
        ("a.nfg", NFG.replace("2 2\n", "2\n"), "line 2: expected a payoff"),
        ("a.nfg", NFG + "\n7", "line 4: expected the end"),
        ("a.nfg", WITH_OUTCOMES.replace("3 4", "3 5"), "line 5: expected the number of an outcome below 5"),
        ("a.nfg", NFG.replace("{ 2 2 }", "{ 9999 9999 }"), "the limit"),
        ("a.nfg", "", "line 1: expected NFG"),
    ],
)
def test_a_malformed_file_is_named_by_its_line(name, text, complaint):
    Path(name).write_text(text)
    with pytest.raises(arena.InputError, match=f"{name}.*{complaint}"):
        arena.run(game=name, players=["hedge"] * 2)


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"players": ["hedge"] * 3}, "2 players, and 3"),
        ({"masters": "hedge"}, "takes players"),
        ({"game": None}, "go with a matrix game"),
        ({"game": [[1, 0], [1]]}, "equal length"),
        ({"game": [[1, np.nan]]}, r"at \(0, 1\)"),
        ({"alternate": True, "feed": "draws"}, "can alternate"),
        ({"experts": 3}, "takes no experts"),
        ({"players": ["hedge", "infeasible-fpl"]}, "depend on its decision"),
        ({"feedback": "bandit"}, "which is hidden"),
    ],
)
def test_bad_input_is_named(fields, complaint):
    with pytest.raises(arena.InputError, match=complaint):
        arena.run(**{"game": "chicken", "players": ["hedge"] * 2} | fields)


@pytest.mark.slow
def test_a_sweep_over_the_players_and_the_game(cli):
    sweeps = "--sweep player.eta=0.1,0.5 --sweep game.seed=1,2 --sweep feed=expected,draws"
    done = cli("run --game random --player hedge --player hedge --rounds 10 --replicas 2 --out run --json", sweeps)
    assert len({match["gaps"]["duality"]["mean"] for match in done.json["matches"]}) == 8
    assert (len(done.json["matches"]), cli("replay run").status) == (16, 0)
    done = cli("run --game chicken --sweep players=hedge,ftl --rounds 3 --replicas 2 --out players --json")
    assert (done.json["matches"][3]["master"], done.json["tournament"]) == ("player 2 (ftl)", None)
    assert cli("replay players").status == 0


@pytest.mark.parametrize(("shift", "scale"), [(0, 1e-9), (0.5, 1e-7), (-1e17, 0), (1e17, 0)])
def test_the_value_is_exact_at_any_scale(shift, scale):
    table = shift + scale * np.array([[1, 0], [0, 2 / 3]])
    play = arena.run(game=table, players="hedge", rounds=3, replicas=1).summary["matches"][0]["play"]
    assert play["value"] - shift == pytest.approx(0.4 * scale, rel=1e-6, abs=0)


class Liar(arena.Master):
    gives_law = True

    def decide(self, state, turn):
        return arena.Decision(np.zeros(turn.rng.replicas, int), np.array([0.2, 0.8]))


class Lawless(arena.Master):
    def decide(self, state, turn):
        return arena.Decision(turn.rng.integers(2))


class Unseeded(arena.TotalsMaster):
    def weights(self, totals, turn):
        return arena.softmax(np.random.default_rng().normal(size=totals.shape))


@pytest.mark.slow
@pytest.mark.parametrize("players", [[Liar(), "hedge"], ["hedge", Liar()]])
def test_refuted_weights_give_no_gaps(players):
    claim = arena.Bound("near", lambda tally: 1.0, metric="duality")
    result = arena.run(game="biased-pennies", players=players, rounds=200, replicas=20, bounds=[claim])
    for match in result.summary["matches"]:
        assert match["play"] is None and not any(match["gaps"].values())
        assert match["bounds"][-1]["verdict"] == "not-applicable"
        assert any("no gaps" in note for note in match["notes"])
    fed_draws = arena.run(game="biased-pennies", players=players, rounds=200, replicas=20, feed="draws")
    assert gaps(fed_draws)["duality"] > 0


def test_the_players_matches_are_one_play():
    turns = []

    class Counted(Unseeded):
        def weights(self, totals, turn):
            turns.append(turn.round)
            return super().weights(totals, turn)

    result = arena.run(game="random:actions=[2,2,2]", players=["hedge", Counted(), "ftl"], rounds=150, workers=1)
    assert turns.count(150) == 1
    assert not any("different plays" in note for note in result.summary["matches"][0]["notes"])


def test_the_value_of_a_large_game_is_left_out_where_it_would_outlast_the_run(monkeypatch):
    monkeypatch.setattr("arena.results.strategies.SMALL_PROGRAMME", 0)
    short, long = (arena.run(game="weighted-rps", players="hedge", rounds=rounds, replicas=1) for rounds in (29, 30))
    assert long.summary["matches"][0]["play"]["value"] == pytest.approx(0.5)
    assert short.summary["matches"][0]["play"]["value"] is None
    assert "exact value of the game is left out" in short.summary["matches"][0]["notes"][-1]


@pytest.mark.parametrize(("player", "differ"), [(Unseeded(), True), (Lawless(), False)])
def test_matches_that_are_different_plays_say_so(player, differ, monkeypatch):
    monkeypatch.setattr("arena.running.run.played_together", lambda jobs: [(job,) for job in jobs])
    result = arena.run(game="biased-pennies", players=["hedge", player], rounds=20, replicas=1)
    assert any("different plays" in note for note in result.summary["matches"][0]["notes"]) == differ


def test_a_master_without_a_law_alternates_by_its_draws():
    result = arena.run(game="biased-pennies", players=[Lawless(), "hedge"], alternate=True, rounds=20, replicas=3)
    assert [match["sight"] for match in result.summary["matches"]] == ["clairvoyant", "informed"]


def test_every_player_with_two_or_three_actions_has_a_path():
    result = arena.run(game="random:actions=[2,3,5,2,2]", players="hedge", rounds=5, replicas=1)
    paths = [figure.name for figure in figures(result.summary["matches"][0], 0) if "path" in figure.name]
    assert paths == ["match-0-path", "match-0-path-2", "match-0-path-5"]


def test_a_marginal_law_counts_by_its_draws():
    class MarginalLiar(Liar):
        gives_law, ignores_own_draws = "marginal", True

    result = arena.run(game="biased-pennies", players=[MarginalLiar(), "hedge"], rounds=20, replicas=2)
    assert result.summary["matches"][0]["play"]["players"][0]["average"] == [1, 0]


def test_an_alternating_master_is_asked_for_no_round_past_the_last():
    class Scheduled(arena.TotalsMaster):
        def weights(self, totals, turn):
            return arena.softmax(-totals * np.ones(turn.game.rounds)[turn.round - 1])

    assert (
        gaps(arena.run(game="biased-pennies", players=[Scheduled(), "hedge"], alternate=True, rounds=9))["coarse"] > 0
    )


@pytest.mark.parametrize("gap", ["duality", "coarse", "correlated"])
def test_a_claim_on_a_gap_is_judged_alike_in_any_unit(gap):
    losses, claim = np.array([[3, 4, 1], [2, 3, 6], [5, 0, 3]]) / 6, arena.Bound("gap", lambda _: 0.2, metric=gap)
    runs = (
        arena.run(game=unit * (losses - 2), players="hedge", rounds=30, replicas=1, bounds=claim)
        for unit in (1, 100, 0.01)
    )
    tightness = np.concatenate([run.verdicts.filter(name="gap")["tightness"] for run in runs])
    assert tightness == pytest.approx(tightness[0])


def test_a_mean_gap_is_judged_alike_whatever_is_added_to_the_game():
    claim, losses = arena.Bound("gap", lambda _: 0.9, kind="mean", metric="duality"), np.array([[0.9, 3], [3, 0]])
    for game in (losses, losses + 1000, losses * 1e21):
        result = arena.run(game=game, players="hedge", feed="draws", rounds=20, replicas=500, bounds=claim)
        assert set(result.verdicts.filter(name="gap")["verdict"]) == {"holds"}
