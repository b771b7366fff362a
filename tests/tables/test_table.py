import pytest

import arena
from arena.errors import InputError
from arena.tables.losses import read_numbers


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("0,1\n0.5,0.25\n", ("1", "2")),
        ("0 1\n0.5  0.25", ("1", "2")),
        ("Losses\n\n0;1\n0,5;0,25\n", ("1", "2")),
        ("Losses of 2024\na\tb\n0\t1\n0.5\t0.25\n", ("a", "b")),
        (",a,b\n0,0,1\n1,0.5,0.25\n", ("a", "b")),
        ('"a" "b"\n"1" 0 1\n"2" 0.5 0.25\n', ("a", "b")),
        ('"a"\t"b"\n"first"\t0\t1\n"second"\t0.5\t0.25\n', ("a", "b")),
        ("a,remark,b\n0,,1\n0.5,2 sensors were down,0.25\n", ("a", "b")),
        ("a,b,remark\n0,1\n0.5,0.25,checked\n", ("a", "b")),
        ("day,a,b\n45292,0,1\n45293,0.5,0.25\n", ("a", "b")),
        ("1st,7-day\n0,1\n0.5,0.25\n", ("1st", "7-day")),
        ("date,a,b\n2024-01-01,0,1\n2024-01-02,.5,.25\n", ("a", "b")),
    ],
)
def test_the_header_is_optional(write, text, names):
    found, values = read_numbers(write(text))
    assert (found, values.tolist()) == (names, [[0, 1], [0.5, 0.25]])


@pytest.mark.parametrize("header", ["", "outcome\n"])
def test_a_sequence_is_one_column(write, header):
    assert read_numbers(write(header + "0\n1\n1\n"))[1].tolist() == [[0], [1], [1]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n0,1\n1,\n", "line 3, column 'b'.*blank"),
        ("0,1\n1\n", "line 2 is too short: it has 1 of 2 cells"),
        ("NA,NA\n0,1\n", "line 1, column '1': 'NA' is not a number, and this table needs"),
        ("0,1\n1,NaN\n", "line 2, column '2': 'NaN' is not a number, and this table needs"),
        ("1/4,1/2\n1,0\n0,1\n", "line 1, column '1': '1/4' is not a number"),
        ("a,b\n0.5.,1O\n1,0\n0,1\n", "line 2, column '1': '0.5.' is not a number"),
        ("0,,1\n1,,0\n", "column 2 is blank throughout"),
        ("0\n1\n\n1\n", "line 3.*blank"),
        ("0,x\n1,0\n", "line 1, column '2'.*not a number"),
        ("0,1\n1,inf\n", "line 2, column '2'.*finite"),
        ("a,b\n0,1\n1,1\nTotal,2\n", "line 4 is a row of totals"),
        (",a,b\n0,0,1\n0,1,0\n", "first column has no name"),
        ("round,a,b\n0,0,1\n1,1,0\n", "'round' numbers the rows"),
        ("0,1,2\n0.5,0.5,1\n", "a header that numbers the columns"),
        ("a,b\n0,3 MW\n1,4 MW\n", "'3 MW' is not a number"),
        ("a,b\n", "no numbers"),
    ],
)
def test_faults_are_named(write, text, message):
    with pytest.raises(InputError, match=message):
        read_numbers(write(text))


@pytest.mark.parametrize(
    ("rewards", "spec", "losses"),
    [("1,0.25", "", [0, 0.75]), ("5,2", ",low=0,high=5", [0, 3]), ("5,2", "", [-5, -2])],
)
def test_a_table_of_rewards(write, rewards, spec, losses):
    adversary = f"table:path={write(f'a,b{chr(10)}{rewards}{chr(10)}')},payoffs=true{spec}"
    result = arena.run(masters="adahedge:play=weights", adversaries=adversary, replicas=1, out="run")
    assert result.replicas["actual_loss"].item() == sum(losses) / 2
    assert arena.replay("run")
