"""The commands, on files as people have them."""

import json
import shutil
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, strategies as st
from sklearn.metrics import precision_recall_fscore_support

from arena.winnow.evaluation import evaluate, folds
from arena.winnow.reading.svmlight import parse_svmlight

EXAMPLES = Path(__file__).parents[2] / "examples"
MODEL_V1 = Path(__file__).parents[1] / "fixtures" / "winnow-model-v1.json"
ROWS = "été sun:2 café:1\nhiver snow:1\nété sun:1\nhiver café:0.5 snow:3\n"
LINES = "d1 été Crème brûlée outside\nd2 hiver Snow and soup\nd3 été Outside all day\nd4 hiver More snow\n"
SAVED_AS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "blank lines": lambda text: "\n" + text.replace("\n", "\n \t\n"),
    "comments": lambda text: "# about this\n" + text.replace("\n", "\n#and this\n"),
    "indented": lambda text: "  " + text.replace("\n", " \n  "),
    "tabs": lambda text: text.replace(" ", "\t"),
    "decomposed accents": lambda text: unicodedata.normalize("NFD", text),
    "no last newline": str.rstrip,
}


def write(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


def refusal(done):
    assert (done.status, done.err.count("\n")) == (2, 1), done.err
    return done.err


@pytest.mark.parametrize("clean", [ROWS, LINES], ids=["svmlight", "text"])
@pytest.mark.parametrize("change", SAVED_AS)
def test_files_read_like_clean_ones(cli, clean, change):
    write("clean", clean)
    write("saved", SAVED_AS[change](clean))
    assert cli("winnow train clean --model a --json").json["labels"] == ["été", "hiver"]
    cli("winnow train saved --model b")
    assert Path("a").read_bytes() == Path("b").read_bytes()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (ROWS + "\n# note\nhiver snow\n", "line 7: 'snow' is not feature:value"),
        (ROWS + "hiver snow:1,5\n", "line 5: 'snow:1,5'"),
        (ROWS + "hiver snow:1:2\n", "line 5: 'snow:1:2'"),
        (ROWS + "hiver snow:1.5sun:2\n", "line 5: 'snow:1.5sun:2'"),
        (ROWS + "hiver snow:-2\n", "line 5: feature 'snow' is negative"),
        (ROWS + "hiver snow:NaN\n", "line 5: feature 'snow' is not finite"),
        (ROWS + "hiver snow:1e200\n", "line 5: feature 'snow' is above 1e+100"),
        (ROWS + "snow:1 sun:1\n", "line 5: the label is missing"),
        (LINES + "d5\n", "line 5: the label is missing"),
        ("__label__spam cheap pills\n__label__ham meeting at ten\n", "line 1: it starts with its label"),
        ("m1 3:1 won the match at home\n", "--format"),
        ("d1,cooking,Whisk the eggs\nd2,sailing,Reef the sail\n", "line 1: this looks like CSV"),
        ("a 1 2 3\nb 4 5 6\n", "no row has a word"),
        ("# nothing\n", "holds no rows"),
        (b"a 1:1\n" + ROWS.encode("latin-1"), "line 2: this is not UTF-8"),
        ("a 1:1\n".encode("utf-16-le"), "not UTF-8"),
    ],
)
def test_bad_files_are_named_and_spare_the_old_model(cli, content, message):
    write("data", content)
    write("model", "old")
    assert message in refusal(cli("winnow train data --model model"))
    assert Path("model").read_text() == "old"


@given(st.lists(st.lists(st.tuples(st.sampled_from(["1", "2", "sun", "é"]), st.integers(0, 9))), min_size=1))
def test_svmlight_sums_repeats_and_numbers_features_as_they_appear(rows):
    lines = [(1, "+1 " + " ".join(f"{name}:{value}" for name, value in row)) for row in rows]
    data = parse_svmlight(lines, Path("rows"))
    assert data.labels == ["1"] * len(rows)
    assert data.features == list(dict.fromkeys(name for row in rows for name, _ in row))
    expected = [[sum(v for name, v in row if name == feature) for feature in data.features] for row in rows]
    assert data.matrix.toarray().tolist() == expected
    assert data.matrix.data.all()


def test_the_format_flag_settles_an_ambiguous_file(cli):
    write("data", "m1 3:1 won the match\n#2 0:2 lost the match\n")
    assert cli("winnow train data --format text --json").json["labels"] == ["3:1", "0:2"]


def test_tabs_let_labels_hold_spaces_and_labels_stay_text(cli):
    write("data", "doc 1\t[bold]sci fi\tRobots dream\ndoc 2\t[/x] :smile:\t\n")
    out = cli("winnow train data").out
    assert "[bold]sci fi" in out and "[/x] :smile:" in out


def test_a_quoted_table_with_a_header_and_a_misspelt_label(cli):
    rows = ["name\tlabel\ttext", *['"d"\t"sea"\t"High tide"', '"d"\t"Sea"\t"Low tide"'] * 2]
    write("data", "\n".join(rows))
    result = cli("winnow train data --json").json
    assert result["labels"] == ["label", "sea", "Sea"]
    header, spelling = result["warnings"]
    assert "only one row, such as 'label'" in header
    assert "'sea' and 'Sea'" in spelling


def test_folders(cli):
    for name, text in {"spam/a": "cheap pills", "spam/old/b": "cheap loans", "sport/c": "late goal"}.items():
        Path("mail", name).parent.mkdir(parents=True, exist_ok=True)
        write(f"mail/{name}", text)
    Path("mail/.git").mkdir()
    for litter in (".DS_Store", "spam/.DS_Store", "sport/Thumbs.db", ".git/index", "README"):
        write(f"mail/{litter}", b"\xff\0")
    result = cli("winnow train mail --model m --json").json
    assert (result["labels"], result["train"]["rows"]) == (["spam", "sport"], 3)
    assert "README" in result["warnings"][0]
    assert cli("winnow classify m mail/sport").out.startswith("mail/sport/c\tsport\t")
    assert cli("winnow classify m mail --labelled --json").json["test_accuracy"] == 1
    assert "no folder for each class" in refusal(cli("winnow train mail/sport"))
    assert "input folder" in refusal(cli("winnow train mail --model mail/spam/m"))


def test_the_model_carries_its_tokenising(cli):
    write("data", "a upper The X1\nb lower The x1\n")
    write("stop", "the\n")
    cli(r"winnow train data --preserve-case --token-regex \w+ --stoplist-file stop --model m")
    assert json.loads(Path("m").read_text())["features"] == ["X1", "x1"]
    write("new", "p x1\nq X1\n")
    assert cli("winnow classify m new --json").json["predictions"] == ["lower", "upper"]


def test_rows_of_another_kind_than_the_model(cli):
    write("rows", ROWS)
    write("lines", LINES)
    cli("winnow train rows --model of-rows")
    cli("winnow train lines --model of-lines")
    assert "trained on text" in refusal(cli("winnow classify of-lines rows"))
    assert "lines, line 1" in refusal(cli("winnow classify of-rows lines"))
    assert "--labelled" in cli("winnow classify of-lines lines").err
    write("bare", "snow:4\nsun:4 hail:9\n")
    assert cli("winnow classify of-rows bare --json").json["predictions"] == ["hiver", "été"]


def test_a_new_label_counts_as_wrong(cli):
    write("train", ROWS)
    write("test", "été sun:1 new:5\nautomne sun:1\n")
    done = cli("winnow train train --test test --json")
    assert done.json["test_accuracy"] == 0.5
    assert done.json["test"]["confusion"]["automne"] == {"été": 1}
    assert "'automne'" in done.err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--model data", "would overwrite"),
        ("--model link", "would overwrite"),
        ("--test test --model ./test", "would overwrite"),
        ("--model absent/m", "no folder absent"),
        ("--model .", "not a regular file"),
        ("--test absent", "absent: No such file"),
        ("--epsilon 1", "epsilon"),
        ("--seed -1", "--seed"),
        ("--training-portion 80", "at most 1"),
        ("--training-portion 0.01", "none of the 4"),
        ("--cross-validation 0", "from 2 folds"),
        ("--cross-validation 5", "from 2 folds"),
        ("--cross-validation 2 --test test", "not allowed with"),
        ("--preserve-case", "for text"),
        ("--token-regex (", "not valid"),
    ],
)
def test_bad_flags(cli, flags, message):
    write("data", ROWS)
    write("test", ROWS)
    Path("link").symlink_to("data")
    assert message in refusal(cli("winnow train data", flags))
    assert Path("data").read_bytes() == Path("test").read_bytes() == ROWS.encode()


@pytest.mark.parametrize(
    ("flags", "rows"),
    [("--training-portion 0.67", (12, 6)), ("--cross-validation 4 --shuffle", (18, 18))],
)
def test_splits_are_seeded(cli, flags, rows):
    first, again, other = (
        cli("winnow train", EXAMPLES / "texts", flags, f"--json --seed {seed}").json for seed in (1, 1, 2)
    )
    assert first == again != other
    assert (first["train"]["rows"], first["test"]["rows"]) == rows


def test_held_out_rows_are_not_trained_on(cli):
    write("data", "".join(f"class{row} {row}:1\n" for row in range(40)))
    for flags in ("--cross-validation 4", "--training-portion 0.5"):
        result = cli("winnow train data --json", flags).json
        assert (result["train_accuracy"], result["test_accuracy"]) == (1, 0)
    assert "most confused" in cli("winnow train data --cross-validation 4").out


@given(st.integers(5, 30), st.integers(2, 5), st.integers(0, 99))
def test_folds_hold_out_each_row_once(rows, count, seed):
    parts = list(folds(rows, count, seed))
    assert sorted(np.concatenate([test for _, test in parts])) == list(range(rows))
    assert all(sorted([*train, *test]) == list(range(rows)) for train, test in parts)


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("abc")), min_size=1))
def test_measures_equal_scikit_learns(pairs):
    truth, predicted = zip(*pairs, strict=True)
    classes = evaluate(truth, predicted, "abc")["classes"]
    found = [[classes[c][key] for c in "abc"] for key in ("precision", "recall", "f1", "rows")]
    expected = precision_recall_fscore_support(truth, predicted, labels=list("abc"), zero_division=np.nan)
    np.testing.assert_allclose(np.array(found, dtype=float), expected)


def test_a_model_of_format_version_1_opens(cli):
    result = cli("winnow classify", MODEL_V1, EXAMPLES / "texts-to-classify.txt", "--json").json
    assert result["predictions"] == ["cooking", "sailing", "garden"]
    assert np.max(result["scores"], axis=1) == pytest.approx([0.5004, 0.5801, 0.4507], abs=5e-5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 3}, "Upgrade"),
        ({"version": "1"}, "damaged"),
        ({"format": "other"}, "no model"),
        ({"bias": [1, 1]}, "damaged"),
        ({"bias": [1, None, 1]}, "out of range"),
        ({"bias": [1, 0, 1]}, "out of range"),
        ({"labels": ["a", "a", "b"]}, "not distinct"),
        ({"features": ["one"]}, "do not fit"),
        ({"parameters": {}}, "'epsilon' is missing"),
        ({"tokeniser": {"token_regex": 3}}, "damaged"),
    ],
)
def test_newer_and_damaged_models(cli, change, message):
    write("m", json.dumps(json.loads(MODEL_V1.read_text()) | change))
    assert message in refusal(cli("winnow classify m", EXAMPLES / "texts-to-classify.txt"))


def test_a_truncated_model(cli):
    write("m", MODEL_V1.read_bytes()[:200])
    shutil.copy(EXAMPLES / "texts-to-classify.txt", "new")
    assert "m is damaged" in refusal(cli("winnow classify m new"))


def test_texts_without_names_and_a_table_without_names(cli, tmp_path):
    rows = ["cook\twhisk the eggs", "sail\treef the mainsail", "cook\tfold the flour", "sail\tstrong wind"]
    (tmp_path / "two.tsv").write_text("\n".join(rows))
    assert "label<TAB>text" in cli("winnow train two.tsv").err
    (tmp_path / "three.tsv").write_text("\n".join(f"d{i}\t{row}" for i, row in enumerate(rows)))
    cli("winnow train three.tsv --model m.json")
    (tmp_path / "new.txt").write_text("Whisk some flour\nReef now\nZzz zzz\n")
    assert "--text whole" in cli("winnow classify m.json new.txt").err
    by_line = cli("winnow classify m.json new.txt --text lines --json").json
    assert by_line["predictions"][:2] == ["cook", "sail"]
    assert "1 of 3 rows, such as 'line 3'" in by_line["warnings"][0]
    assert cli("winnow classify m.json new.txt --text whole --json").json["names"] == ["new.txt"]
