import io
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from playing import rounds_of
from processes import is_gone, wait_until

import arena
from arena.engine.outside import OutsideAdversary, OutsideExpert, OutsideMaster
from arena.store.log import read_log

EXAMPLE = Path(__file__).parents[2] / "examples/repeat_last.sh"
CHILD = """
import json, os, pathlib, subprocess, sys, time
grandchild = subprocess.Popen(["sleep", "300"], stdout=subprocess.DEVNULL, process_group=0)
pathlib.Path("pids").write_text(f"{os.getpid()} {grandchild.pid}")
for line in sys.stdin:
    message = json.loads(line)
    if message["type"] in ("advise", "decide", "move"):
        answer = {"round": message["round"], "advice": 1, "weights": [0.25, 0.75]}
        answer["move"] = [message.get("last_choice", 0), 0]
        if message["round"] == 3:
            MISBEHAVIOUR
        print(json.dumps(answer), flush=True)
"""
FAILURES = {
    "os.kill(os.getpid(), 9)": "was killed by signal 9",
    "sys.exit(3)": "exited with status 3",
    "time.sleep(300)": "gave no answer within 1.5 s",
    "print('hello', flush=True); time.sleep(300)": "wrote 'hello'",
    "answer['round'] = 2": 'with "round": 3',
    "answer['advice'] = 7": "gave the advice 7",
    "answer['advice'] = 'seven'": "should be numbers",
    "answer['advice'] = [[0], [1, 2]]": "rows of different lengths",
    "del answer['advice']": 'answered without "advice"',
    "[os.write(1, b'x' * 65536) for _ in iter(int, 1)]": "more than 16 MiB",
    "[os.write(1, b'{}\\n' * 999) for _ in iter(int, 1)]": "more than one line",
}


def child(misbehaviour="pass"):
    Path("child.py").write_text(CHILD.replace("MISBEHAVIOUR", misbehaviour))
    return (sys.executable, "-S", "child.py")


def assert_no_child_is_left():
    wait_until(
        lambda: all(
            not psutil.pid_exists(int(pid)) or is_gone(psutil.Process(int(pid)))
            for pid in Path("pids").read_text().split()
        ),
        10,
    )


def game(expert):
    return {"masters": "fpl", "adversaries": "markov-source", "experts": [expert, "markov"], "rounds": 6, "replicas": 1}


def test_the_shell_example_repeats_the_last_outcome():
    rounds = rounds_of(**game(OutsideExpert(("sh", str(EXAMPLE)))) | {"adversaries": "recorded:outcomes=011010"})
    assert [played.offer.advice[0, 0] for played in rounds] == [0, 0, 1, 1, 0, 1]


def test_a_master_and_an_adversary_outside_replay_without_their_programs(cli):
    result = arena.run(
        masters=OutsideMaster(child()), adversaries=OutsideAdversary(child()), rounds=12, replicas=2, out="run"
    )
    traced = [line["traced"][0] for line in read_log(next(result.path.glob("logs/*000000.jsonl")))]
    assert [entry["losses"][0] for entry in traced[1:]] == [entry["choice"] for entry in traced[:-1]]
    assert traced[0]["weights"] == [0.25, 0.75]
    assert_no_child_is_left()
    Path("child.py").unlink()
    assert cli("replay run").status == cli("replay run --replica 1").status == 0
    assert "starts the outside command" in cli("resume run --replicas 3").err


@pytest.mark.slow
@pytest.mark.parametrize(("misbehaviour", "complaint"), FAILURES.items())
def test_a_failing_child_gives_a_clear_error(misbehaviour, complaint):
    with pytest.raises(arena.PlayerFault) as caught:
        arena.run(**game(OutsideExpert(child(misbehaviour), timeout=1.5, label="child")))
    assert all(part in str(caught.value) for part in ("The expert 0 'child'", complaint, "round 3, replica 0"))
    assert_no_child_is_left()


@pytest.mark.parametrize(("misbehaviour", "complaint"), list(FAILURES.items())[::3])
def test_a_failing_child_may_sleep_and_the_run_shows_it_and_replays(misbehaviour, complaint):
    result = arena.run(**game(OutsideExpert(child(misbehaviour), timeout=1.5, on_failure="sleep")))
    lines = list(read_log(next(result.path.glob("logs/*"))))
    assert [line["traced"][0]["advice"][0] for line in lines] == [1, 1, None, None, None, None]
    assert complaint in lines[2]["events"][0]["detail"]
    assert "<td>failed</td>" in (result.path / "report.html").read_text()
    Path("child.py").unlink()
    assert arena.replay(result)


@pytest.mark.slow
def test_no_child_outlives_a_killed_run():
    command = " ".join(child("pathlib.Path('stuck').touch(); time.sleep(300)"))
    flags = ["--master", "fpl", "--adversary", "markov-source", "--expert", f"outside:command={command},timeout=300"]
    with subprocess.Popen([sys.executable, "-m", "arena", "run", *flags]) as process:
        wait_until(Path("stuck").exists)
        process.kill()
    assert_no_child_is_left()


def test_a_command_that_cannot_start(cli):
    assert (
        "Cannot start the outside command" in cli("run --master outside:command=no-such-program --adversary chaser").err
    )


def test_a_person_plays_and_the_run_replays(cli, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("1 1\nwhat?\n\n1101\n"))
    done = cli("run", Path(__file__).parents[2] / "scenarios/you_against_fpl.py", "--rounds 6 --out run --json")
    assert (done.err.count(", guess "), "Only 0 and 1" in done.err) == (6, True)
    mistakes = int(done.json["matches"][0]["mean_loss"])
    assert f"master {6 - mistakes} : {mistakes} you" in done.err
    rounds = cli("replay run --replica 0 --json").json["replicas"][0]["rounds"]
    assert [entry["outcome"] for entry in rounds] == [1, 1, 1, 1, 0, 1]
    assert "The input ended after 0 of" in cli("run --master fpl --adversary person --expert markov --replicas 1").err


def test_resuming_keeps_what_a_person_has_typed(cli, monkeypatch):
    game = "run --master fpl --adversary person --expert markov --expert periodic --replicas 1 --rounds 8 --json"
    monkeypatch.setattr(sys, "stdin", io.StringIO("01101\n"))
    assert cli(game, "--out run").status == 2
    monkeypatch.setattr(sys, "stdin", io.StringIO("110\n01101110\n"))
    assert cli("resume run --json").json["digest"] == cli(game).json["digest"]
    next(Path("run/blocks").iterdir()).unlink()
    assert cli("resume run").status == cli("replay run").status == 0
