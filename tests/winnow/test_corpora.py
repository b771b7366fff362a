"""Corpora of text: encodings, tokenising, stop lists, class folders and MALLET's flags."""

import gzip
from pathlib import Path

import pytest

from arena import InputError, read_svmlight
from arena.winnow.model import Model
from arena.winnow.reading.corpus import Decoder

EXAMPLES = Path(__file__).parents[2] / "examples"
LINES = "d1 summer Crème brûlée outside\nd2 winter Snow and soup\nd3 summer Outside all day\nd4 winter More snow\n"
MEASURED = "one big height=3.2 width=1.5 blue\ntwo small height=0.4 width=0.3 red\n"


def saved(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def features(cli, *flags):
    done = cli("winnow train --model m", *flags)
    assert done.status == 0, done.err
    return Model.load("m").features


def test_a_few_bad_bytes_are_replaced_and_counted(cli):
    saved("news/cars/1", b"From: someone\n\nThe engine\xfe\xff runs at 90\xb0 all day")
    saved("news/space/1", "The rocket\u2019s orbit \ufffd".encode() + b" \xe2\x80")
    result = cli("winnow train news --model m --json").json
    assert result["train_accuracy"] == 1
    assert "Replaced 5 byte(s) that are not UTF-8, the first in news/cars/1, line 3" in result["warnings"][0]
    assert {"engine", "rocket\u2019s"} <= set(Model.load("m").features)
    assert "Replaced 3 byte(s)" in cli("winnow classify m news/cars").err

    saved("rows", b"physics\tspin:2 Schr\xf6dinger:1\nstats\tmean:1\n")
    assert "Replaced 1 byte(s)" in cli("winnow train rows").err
    with pytest.warns(UserWarning, match="Replaced 1 byte"):
        assert read_svmlight("rows").labels == ["physics", "stats"]
    assert "Schrödinger" in read_svmlight("rows", encoding="latin-1").features


@pytest.mark.parametrize("encoding", ["cp1252", "ISO-8859-1", "utf-16", "UTF-16LE"])
def test_the_encoding_flag(cli, encoding):
    saved("data", LINES.encode(encoding))
    saved("stop", "brûlée".encode(encoding))
    assert features(cli, "data --test data --stoplist-file stop --encoding", encoding)[:2] == ["crème", "outside"]
    assert cli("winnow classify m data --labelled --json --encoding", encoding).json["warnings"] == []


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        ("a sea море и ветер\nb land поле и лес\n".encode("cp1251"), ""),
        ((LINES + "d5 été sun\n").encode("cp1252"), ""),
        (LINES.encode("utf-16"), ""),
        (LINES.encode()[:21], "--encoding utf-16"),
    ],
)
def test_a_wrong_encoding_is_refused(cli, content, flags):
    done = cli("winnow train", saved("data", content), flags)
    assert done.status == 2 and "--encoding" in done.err


@pytest.mark.parametrize("encoding", ["klingon", "hex", "idna"])
def test_an_unusable_encoding(cli, encoding):
    done = cli("winnow train", saved("data", LINES), "--encoding", encoding)
    assert (done.status, done.err.count("\n")) == (2, 1) and encoding in done.err


def test_the_limit_counts_what_is_unpacked():
    with pytest.raises(InputError, match="limit is 1,000"):
        Decoder(most=1000).text(Path(saved("a.gz", gzip.compress(b"a" * 5000))))


def test_a_stray_zero_byte_is_replaced_and_a_binary_file_refused(cli):
    saved("news/cars/1", b"The engine\0runs all day " + b"and night " * 500)
    saved("news/space/1", "The rocket")
    assert "Replaced 1 byte(s)" in cli("winnow train news").err
    saved("news/space/picture", bytes(range(256)))
    done = cli("winnow train news")
    assert done.status == 2 and "news/space/picture" in done.err


def test_one_row_does_not_change_how_tabs_part_the_others(cli):
    saved("data", 'd1\tsci fi\t"Robots\n\n# say ""hello""\nand dream"\nd2\tsea\t"Tide\nd3\tsea\tWind"\n')
    assert features(cli, "data") == ["robots", "say", "hello", "and", "dream", "tide", "wind"]
    assert Model.load("m").labels == ["sci fi", "sea"]
    saved("data", "d1\tsci fi\tRobots\ndream on\nd2\tsea\tTide\n")
    assert "line 2: a tab is missing" in cli("winnow train data").err


def test_measurements_are_not_taken_for_text(cli):
    done = cli("winnow train", saved("boxes", MEASURED))
    assert done.status == 2 and "'height=3.2'" in done.err and "SVMlight" in done.err
    assert "are dropped" in cli("winnow train boxes --token-regex [a-z]+ --model m").err
    assert "are dropped" in cli("winnow classify m boxes --labelled").err
    assert "height=3.2" in features(cli, r"boxes --token-regex \S+")


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ("a big blue heavy box, height=3.2", "some small red light box, height=1", "'height=3.2' are dropped"),
        ("error 404 E17 x9", "status 200 OK 7", "75% of the words"),
        ("यह किताब बहुत अच्छी है", "मौसम आज बहुत गरम है", "of the words"),
        ("the wind blows over the open water", "좋은 날씨", "every word of about 5"),
    ],
)
def test_what_tokenising_drops_is_reported(cli, first, second, message):
    saved("lines", f"a one {first}\nb two {second}\n" * 400)
    saved("folder/one/a", first)
    saved("folder/two/b", second)
    assert message in cli("winnow train lines").err
    assert message in cli("winnow train folder").err
    assert cli(r"winnow train lines --token-regex \w+ --json").json["warnings"] == []


def test_ordinary_text_gets_no_warning(cli, shared):
    for path in (EXAMPLES / "texts", shared / "winnow" / "text.train.txt"):
        assert cli("winnow train", path, "--shuffle --remove-stopwords --json").json["warnings"] == []


@pytest.mark.parametrize(
    "stop", ["it's\nthe\n", "It\u2019s The", "it's,the", '"it\'s"; "the"', "# about wind\nit's\nthe"]
)
def test_stop_lists(cli, stop):
    saved("data", "a sea It\u2019s the wind\nb land it's the field\n")
    assert features(cli, "data --stoplist-file", saved("stop", stop)) == ["wind", "field"]


@pytest.mark.parametrize(
    ("flags", "kept"),
    [
        ("--remove-stopwords", ["wind", "field"]),
        ("--remove-stopwords TRUE --preserve-case true", ["Wind", "field"]),
        ("--remove-stopwords FALSE --preserve-case FALSE", ["the", "wind", "isn\u2019t", "field"]),
        ("--remove-stopwords --extra-stopwords stop", ["field"]),
        ("--remove-stopwords --stoplist-file stop", ["the", "isn\u2019t", "field"]),
    ],
)
def test_the_built_in_stop_list(cli, flags, kept):
    saved("stop", "wind")
    assert features(cli, flags, saved("data", "a sea The Wind\nb land isn\u2019t field\n")) == kept


def test_several_class_folders(cli):
    for name, text in {"spam/a": "cheap pills", "spam/old/b": "cheap loans", "sport/c": "late goal"}.items():
        saved(f"mail/{name}", text)
    saved("mail/README", "about this")
    cli("winnow train mail --model whole")
    done = cli("winnow train mail/README mail/spam/ mail/sport --test mail/sport mail/spam --model parts --json")
    assert Path("parts").read_bytes() == Path("whole").read_bytes()
    assert done.json["test_accuracy"] == 1 and "README" in done.err
    assert cli("winnow classify parts mail/sport mail/spam --json").json["predictions"] == ["sport", "spam", "spam"]
    assert cli("winnow classify parts mail/sport/c mail/spam/a --text whole --json").json["predictions"] == [
        "sport",
        "spam",
    ]
    saved("more/spam/d", "cheap watches")
    Path("mail/README").unlink()
    for words, message in {
        "mail more": "each folder given is one class",
        "mail/spam mail": "would be read twice",
        "mail/spam absent": "absent: No such file",
        "mail/spam/a mail/sport/c": "give one file",
        "mail/spam mail/sport --model mail/sport/m": "input folder",
        "mail --split-signed": "is for SVMlight",
        "--shuffle": "Name the FILE",
    }.items():
        assert message in cli("winnow train", words).err


def test_mallets_flags(cli):
    saved("data", LINES)
    ours = cli("winnow train --test data data --model m --shuffle --seed 3 --json").json
    theirs = "--json --testing-file data --training-file data --output-classifier m --shuffle --random-seed 3"
    assert cli("winnow train --trainer BalancedWinnow", theirs).json == ours
    assert ours["test_accuracy"] == 1
    saved("new", "q1 snow\n")
    expected = cli("winnow classify m new --layout mallet").out
    assert expected.count("\t") == 4
    assert cli("winnow classify --input new --output - --classifier m").out == expected
    assert "model remembers" in cli("winnow classify m new --remove-stopwords").err
    assert "--epsilon" not in cli("winnow classify m new --bogus").err
    assert "only trainer" in cli("winnow train data --trainer MaxEnt").err
    assert "> out" in cli("winnow classify m new --output out").err
