import pytest
import structlog
from structlog.testing import capture_logs

import arena
from arena.store.folder import Folder
from arena.store.log import read_log

GAME = {"masters": ["fpl", "ftl"], "adversaries": "chaser", "rounds": 5, "replicas": 3}


@pytest.mark.parametrize("workers", [None, 2])
def test_an_observer_gets_every_line_of_the_log(workers, capsys):
    seen = []
    folder = Folder(arena.run(observers=[dict.clear, seen.append], workers=workers, **GAME).path)
    logged = [line for block in folder.blocks() for line in read_log(folder.log(block))]
    assert sorted(seen, key=lambda line: line["match"]) == logged
    assert (len(seen), *capsys.readouterr()) == (10, "", "")


def test_a_structlog_logger_receives_the_events_only_if_it_is_given():
    with capture_logs() as events:
        arena.run(**GAME)
        arena.run(observers=structlog.get_logger().bind(study="mine"), **GAME)
    assert [(event["event"], event["study"], event["round"]) for event in events[:2]] == [
        ("round", "mine", 1),
        ("round", "mine", 2),
    ]
    names = [event["event"] for event in events]
    assert names[:12] == (["round"] * 5 + ["block done"]) * 2 and set(names[12:]) == {"verdict"}
    assert (events[12]["bound"], events[12]["verdict"]) == ("Theorem 6(ii)", "holds")


def test_a_logger_hears_of_checkpoints_and_changes_no_log(monkeypatch):
    monkeypatch.setenv("ARENA_CHECKPOINT_SECONDS", "1e-6")
    game = GAME | {"masters": "hedge", "rounds": 50}
    with capture_logs() as events:
        heard = Folder(arena.run(observers=structlog.get_logger(), **game).path)
    assert "checkpoint" in {event["event"] for event in events}
    plain = Folder(arena.run(**game).path)
    assert heard.log(*heard.blocks()).read() == plain.log(*plain.blocks()).read()


def test_an_observer_can_stop_a_run_which_then_resumes():
    with pytest.raises(ZeroDivisionError) as raised:
        arena.run(observers=lambda line: 1 / (line["round"] - 3), out="run", **GAME)
    assert raised.value.__notes__ == ["Raised by an observer."]
    assert arena.resume("run").digest == arena.run(**GAME).digest
    with pytest.raises(arena.InputError, match="An observer is a function"):
        arena.run(observers=["print"], **GAME)
