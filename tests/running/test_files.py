"""Links, special files and hostile sizes in a run folder, and the start of a run."""

import errno
import io
import os
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest

import arena
from arena.store.files import StoredFile
from arena.store.record import Record, array_from, array_to_bytes

RUN = "run --master fpl --adversary chaser --rounds 5 --replicas 3 --out run"
LOG = "logs/match-000-block-000000.jsonl"


@pytest.mark.parametrize("name", ["../private", "a/../../private", "/private", "", ".", "a\0b"])
def test_a_name_cannot_leave_the_folder(name):
    file = StoredFile(Path("run"), name)
    for action in (file.read, file.remove, file.checksum, lambda: file.write(b"")):
        with pytest.raises(arena.InputError, match="no file inside it"):
            action()


def test_a_log_is_cut_and_extended_without_touching_its_other_name():
    file = StoredFile(Path("run"), "logs/log")
    file.write(b"one two")
    os.link(file.path, "backup")
    with file.appending(keep=4) as log:
        log.write(b"three")
    with pytest.raises(KeyError), file.appending() as log:
        log.write(b"!")
        raise KeyError
    with pytest.raises(KeyError), file.replacing() as draft:
        draft.write(b"half")
        raise KeyError
    assert (file.read(), Path("backup").read_bytes()) == (b"one three!", b"one two")
    file.remove()
    assert list(Path("run/logs").iterdir()) == []


@pytest.mark.slow
@pytest.mark.parametrize("name", ["figures/match-0-regret.svg", "report.html", ".lock", LOG, "results.parquet"])
@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_the_target_of_a_link_is_never_written(cli, name, link):
    cli(RUN)
    Path("private").write_text("mine")
    Path("run/figures").mkdir()
    Path("run", name).unlink(missing_ok=True)
    link(Path("private").absolute(), Path("run", name))
    done = [cli("report run --export svg --figure match-0-regret"), cli("resume run --replicas 4")]
    assert Path("private").read_text() == "mine"
    assert any(f"{name} is a link" in each.err for each in done) if link is os.symlink else done[1].status == 0


@pytest.mark.parametrize("name", ["logs", "blocks", "figures"])
def test_a_linked_folder_is_refused(cli, name):
    cli(RUN)
    Path("run/figures").mkdir()
    Path("run", name).rename("elsewhere")
    Path("run", name).symlink_to("../elsewhere")
    before = {path: path.read_bytes() for path in Path("elsewhere").iterdir()}
    assert f"{name} is a link" in cli("report run --export svg").err
    cli("resume run --replicas 4")
    assert {path: path.read_bytes() for path in Path("elsewhere").iterdir()} == before


def test_the_folder_itself_may_be_a_link_or_a_copy_by_hard_links(cli):
    Path("real").mkdir()
    Path("run").symlink_to("real")
    cli(RUN)
    shutil.copytree("real", "copy", copy_function=os.link)
    assert [cli(command).status for command in ("resume copy --replicas 4", "replay copy", "replay run")] == [0, 0, 0]
    assert len(arena.load("run").replicas) == 3


@pytest.mark.parametrize("name", ["manifest.json", "summary.json", LOG, "results.parquet", "blocks/*"])
@pytest.mark.parametrize("kind", ["pipe", "terabyte"])
def test_an_endless_file_is_refused(cli, name, kind):
    cli(RUN)
    path = next(Path("run").glob(name))
    if kind == "pipe":
        path.unlink()
        os.mkfifo(path)
    else:
        os.truncate(path, 2**40)
    for done in (cli("report run --export none"), cli("replay run")):
        assert (done.status != 0, "Traceback" in done.err) == (True, False)


def test_a_small_file_cannot_unpack_into_a_huge_array():
    np.lib.format.write_array_header_1_0(
        header := io.BytesIO(), {"descr": "<f8", "fortran_order": False, "shape": (10**12, 0)}
    )
    with pytest.raises(ValueError, match="an array of shape"):
        array_from(header.getvalue())
    honest, packed = Record({}, {"zeros": np.zeros(10**5)}).to_bytes(), io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(honest)) as source, zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as bomb:
        for name in source.namelist():
            bomb.writestr(name, source.read(name))
    assert (Record.from_bytes(honest).facts, Record.from_bytes(packed.getvalue())) == ({}, None)


def test_arrays_come_back_as_they_were_and_pickles_do_not():
    for array in (np.arange(6).reshape(2, 3).T, np.zeros((0, 2)), np.array(["é", "ab"]), np.array(0.5)):
        back = array_from(array_to_bytes(array))
        assert (back.tolist(), back.shape, back.dtype) == (array.tolist(), array.shape, array.dtype)
    np.save(file := io.BytesIO(), np.array([{}]), allow_pickle=True)
    with pytest.raises(ValueError, match="OBJECT"):
        array_from(file.getvalue())


def test_a_run_that_stopped_before_its_manifest_can_be_made_again(cli, monkeypatch):
    def write(file, content, real=StoredFile.write):
        if file.name == "manifest.json":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(file.path))
        real(file, content)

    Path("table.csv").write_text("y,a,b\n1,0,3\n2,1,4\n")
    with monkeypatch.context() as patch:
        patch.setattr(StoredFile, "write", write)
        assert "No space left" in cli("combine table.csv --outcome y --out run").err
    Path("run/.manifest.json.1234.draft").write_text("{")
    assert "run that command again" in cli("resume run").err
    assert (cli(RUN).status, cli("replay run").status, type(arena.load("run"))) == (0, 0, arena.Result)


@pytest.mark.parametrize("names", [["inputs/mine.csv"], ["logs/mine.txt"], ["logs/", "blocks/", "notes.txt"]])
def test_a_folder_with_anything_else_is_not_taken(cli, names):
    for name in names:
        Path("run", name).parent.mkdir(parents=True, exist_ok=True)
        Path("run", name).mkdir() if name.endswith("/") else Path("run", name).touch()
    assert "never overwritten" in cli(RUN).err
    assert not Path("run/.lock").exists()
