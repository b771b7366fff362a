"""Plants one fault at a time in a copy of the source, and reports whether the tests notice.

python benchmarks/planted_faults.py [WORD]    # only the faults whose description has the word
"""
# ruff: noqa: E501

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
RATES, VERDICTS = "tests/scoring/test_error_rates.py", "tests/scoring/test_verdicts.py"
FORMULAS, LEARNERS = "tests/masters/test_bound_formulas.py", "tests/audit tests/scoring/test_formulas.py"
TAILS, STEPS = "tests/far_tails", "tests/engine/test_steps.py"

# What is wrong; the file; the right text and the wrong one; the tests that should notice.
FAULTS = [
    ("error rate not shared among verdicts", "scoring/statistics.py", " / max(1, verdicts)", "", RATES),
    ("error rate not shared among experts", "scoring/means.py", "/= 3 * game.experts", "/= 3", RATES),
    ("min and max swapped in a mean verdict", "scoring/means.py", "lowest, highest = formula_range(bound, game, *ends)", "highest, lowest = formula_range(bound, game, *ends)", RATES),
    ("0.196 for 1.96 in a far tail", "far_tails/limits.py", "1.96", "0.196", RATES),
    ("e - 1 for e - 2 in Freedman", "scoring/inequalities.py", "(math.e - 2) * x", "(math.e - 1) * x", VERDICTS),
    ("20 for 2 in AdaHedge", "masters/adahedge.py", "(s.round * ln_n) + 4 / 3 * ln_n + 2", "(s.round * ln_n) + 4 / 3 * ln_n + 20", FORMULAS),
    ("50 for 5 in Squint", "masters/squint.py", "leading + 5 *", "leading + 50 *", FORMULAS),
    ("Fixed Share's rate halved", "masters/fixed_share.py", "math.sqrt(8 *", "math.sqrt(2 *", FORMULAS),
    ("later looks spend as much as the first", "scoring/statistics.py", "(look * (look + 1))", "2", VERDICTS),
    ("normal in place of Student", "scoring/statistics.py", "float(stdtrit(count - 1, 0.975))", "1.96", RATES),
    ("binomial limit off by one", "scoring/statistics.py", "betaincinv(trials - hits, hits + 1,", "betaincinv(trials - hits + 1, hits + 1,", RATES),
    ("range of the excess ignores the formula", "scoring/means.py", "limits[0] - highest.max()", "limits[0] - lowest.min()", RATES),
    ("mean verdict without a range", "scoring/means.py", "if not game.bounded:", "if False:", LEARNERS),
    ("broken range goes unnoticed", "scoring/means.py", "if not subject.within(", "if False and not subject.within(", LEARNERS),
    ("Markov at one limit only", "scoring/verdicts.py", "u > low / delta", "u > high / delta", VERDICTS),
    ("Markov told by its name", "scoring/verdicts.py", "isinstance(bound, Markov)", "bound.name == 'Markov'", LEARNERS),
    ("tail verdict by the wrong limit", "scoring/verdicts.py", "confirmed=high <= delta", "confirmed=low <= delta", VERDICTS),
    ("Azuma's margin doubled", "scoring/inequalities.py", "math.log(1 / delta) / 2)", "math.log(1 / delta) * 2)", VERDICTS),
    ("Freedman past its budget", "scoring/inequalities.py", "s.variance <= b + ROUNDING", "True", VERDICTS),
    ("Chernoff for weights that follow the draws", "scoring/inequalities.py", "if facts.why_own_draws else None", "if False else None", LEARNERS),
    ("law check deaf to repeats", "kernels/law.py", "(choice[first + r] == previous[r]) - chance", "0.0", LEARNERS),
    ("law check cries wolf", "audit/law_check.py", "FALSE_ALARM = 1e-9", "FALSE_ALARM = 10.0", RATES),
    ("unlikely draws go uncounted", "kernels/law.py", "if share < RARE:", "if False:", LEARNERS),
    ("a replica is never played with other neighbours", "audit/experiments.py", "first = rows[1 + (place - 1) % (len(rows) - 1)]", "return rows", LEARNERS),
    ("global generators go unwatched", "audit/experiments.py", "if after[name] != before[name]", "if False", LEARNERS),
    ("a kept draw goes unseen", "audit/experiments.py", "keeps_its_draw = not arena_draws(master) and", "keeps_its_draw = False and", LEARNERS),
    ("the loop's master learns with other numbers", "engine/fused_loop.py", "rng.counter[0], adversary_rng.counter[0] = learning,", "rng.counter[0], adversary_rng.counter[0] = replying,", STEPS),
    ("declarations never lapse", "core/declarations.py", "lineage[: lineage.index(declarer)]", "()", LEARNERS),
    ("draws in weights go unseen", "core/rng.py", "self.took_numbers = True", "pass", LEARNERS),
    ("copies are not told the same choices", "audit/experiments.py", "np.tile(decision.choice[:PAIRS], 2)", "decision.choice", LEARNERS),
    ("sleep is charged to the master", "core/totals.py", "self.experts + self.luck_while_asleep", "self.experts.copy()", LEARNERS),
    ("a bound is judged against any sight", "scoring/facts.py", 'bound.against != "informed" and', "False and", LEARNERS),
    ("rounding allowance a thousand times wider", "scoring/checking.py", "ROUNDING * np.where", "1e3 * ROUNDING * np.where", VERDICTS),
    ("every far tail is taken as independent", "far_tails/limits.py", "if self.independent and", "if True and", TAILS),
    ("luck is not weighed back", "far_tails/luck.py", "self.log_gains[option] +=", "self.log_gains[option] += 0.5 *", TAILS),
    ("Theorem 7(ii) with 9 K", "masters/fpl_theorems.py", "* K) + 8 * K", "* K) + 9 * K", FORMULAS),
    ("Corollary 11 doubled", "masters/fpl_theorems.py", "lambda s: game.log_experts /", "lambda s: 2 * game.log_experts /", FORMULAS),
    ("Hedge's sum of rates over 4", "masters/hedge.py", "s.memo / 8", "s.memo / 4", FORMULAS),
    ("FlipFlop's 46.4", "masters/flipflop.py", "s.best) + 4.64", "s.best) + 46.4", FORMULAS),
    ("ML-Prod's 3 C", "masters/ml_prod.py", "game.log_experts) + 2 * C", "game.log_experts) + 3 * C", FORMULAS),
    ("AdaNormalHedge's B", "masters/adanormalhedge.py", "1 + 1.5 *", "1 + 2.5 *", FORMULAS),
    ("Kalai and Vempala's anytime tuning", "masters/kalai_vempala.py", "D / (2 * B * A)", "D / (B * A)", FORMULAS),
    ("the Aggregating Algorithm's bound doubled", "masters/aggregating.py", "lambda s: k / self.eta", "lambda s: 2 * k / self.eta", FORMULAS),
]  # fmt: skip


def is_noticed(copy: Path, file: str, right: str, wrong: str, tests: str) -> bool:
    path = copy / "arena" / file
    source = path.read_text()
    if right not in source:
        sys.exit(f"{file} no longer has '{right}'. Update this script.")
    path.write_text(source.replace(right, wrong))
    command = [sys.executable, "-B", "-m", "pytest", "-qx", "-p", "no:cacheprovider", *tests.split()]
    status = subprocess.run(command, cwd=copy, capture_output=True).returncode
    path.write_text(source)
    return status == 1


def main() -> None:
    chosen = [fault for fault in FAULTS if "".join(sys.argv[1:]) in fault[0]]
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(ROOT, Path(scratch, "arena"), ignore=shutil.ignore_patterns(".*", "*.pyc"))
        Path(scratch, "shared").symlink_to(ROOT.parent / "shared")
        noticed = 0
        for description, *fault in chosen:
            noticed += (found := is_noticed(copy, *fault))
            print(f"{'noticed' if found else 'MISSED ':8}{description}", flush=True)
    print(f"{noticed} of {len(chosen)} planted faults fail a test.")
    sys.exit(noticed < len(chosen))


if __name__ == "__main__":
    main()
