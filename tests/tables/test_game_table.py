"""A game's table is read as it was meant, or refused."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import arena
from arena.errors import InputError
from arena.tables.game_table import read_game_table

GAME = [[0.25, 0.5], [1, 0]]
NONE = ((), ())


@pytest.mark.parametrize(
    ("text", "actions"),
    [
        ("1/4,1/2\n1,0\n", NONE),
        ("1/4 1/2\n1 0/3\n", NONE),
        ("0,25;0,5\n1;0\n", NONE),
        ('"0,25","0,5"\n1,0\n', NONE),
        ("Pennies\n\n,0.25,0.5,\n,1,0,\n", NONE),
        ("No,T\n0.25,0.5\n1,0\n", ((), ("No", "T"))),
        (",H,T\nH,1/4,1/2\nT,1,0\n", (("H", "T"), ("H", "T"))),
        ("me \\ you,L,R\nU,0.25,0.5\nD,1,0\n", (("U", "D"), ("L", "R"))),
        ("U,0.25,0.5\nD,1,0\n", (("U", "D"), ())),
        ("Row/Col,0,1\nU,0.25,0.5\nD,1,0\n", (("U", "D"), ("0", "1"))),
        ("Action,L,R\n1,0.25,0.5\n2,1,0\n", (("1", "2"), ("L", "R"))),
        ("action,10,20\n5,0.25,0.5\n15,1,0\n", (("5", "15"), ("10", "20"))),
        (",Action,Wait\nU,0.25,0.5\nD,1,0\n", (("U", "D"), ("Action", "Wait"))),
        ('"L" "R"\n"U" 0.25 0.5\n"D" 1 0\n', (("U", "D"), ("L", "R"))),
        (",L,R,remark\nU,0.25,0.5,risky\nD,1,0,\n", (("U", "D"), ("L", "R"))),
        ("P1,P2\n0.25,0.5\n1,0\n", ((), ("P1", "P2"))),
        (",1,2\nU,0.25,0.5\nD,1,0\n", (("U", "D"), ("1", "2"))),
        (",10,20\n10,0.25,0.5\n20,1,0\n", (("10", "20"), ("10", "20"))),
        (pd.DataFrame(GAME).to_csv(), (("0", "1"), ("0", "1"))),
        (pd.DataFrame(GAME, columns=["L", "R"]).to_csv(), (("0", "1"), ("L", "R"))),
    ],
)
def test_spellings_of_a_game(write, text, actions):
    table = read_game_table(write(text))
    assert (table.numbers.tolist(), table.actions) == (GAME, actions)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('"3,3","0,5"\n"5,0","1,1"\n', "line 1, column '1': '3,3' may hold a number for each player"),
        ("3,3;0,5\n5,0;1,1\n", "a number for each player"),
        (',C,D\nC,"(-1, -1)","(-3, 0)"\nD,"(0, -3)","(-2, -2)"\n', "line 2.*a number for each player"),
        (',0,1\n0,"3,3","0,5"\n1,"5,0","1,1"\n', "a number for each player"),
        ("1/0,1/0\n1,0\n0,1\n", "line 1, column '1': '1/0' is not a number"),
        ("1,,2\n3,,4\n5,,7\n", "column 2 is blank throughout"),
        ("a,b,c\n1,,2\n3,,4\n", "line 2, column 'b': the cell is blank"),
        (",5,2\n3,1,4\n7,1,0\n", "line 1, column '1': the cell is blank"),
        ("1,0,2\n3,4\n", "line 2 is too short: it has 2 of 3 cells"),
        ("1,0\n3,4,5\n", "line 2 has 3 cells"),
        ("1,0\n3,NA\n", "line 2, column '2': 'NA' is not a number, and this table needs"),
        ("x,0\n3,4\n", "line 1, column '1': 'x' is not a number, and this table needs"),
        ("id,a,b\n1,0,1\n2,1,0\n", "'id' may number the rows"),
        ("bid,low,mid,high\n10,5,8,9\n20,3,6,10\n30,1,4,7\n", "'bid' rises evenly"),
        ("L,R,action\n5,8,1\n3,6,2\n", "put it first"),
        (",C,,D,\nC,3,3,0,5\nD,5,0,1,1\n", "a cell for each player"),
    ],
)
def test_faults_are_named(write, text, message):
    with pytest.raises(InputError, match=message):
        read_game_table(write(text))


def test_decimal_commas_in_every_cell_need_the_parameter(write):
    assert arena.Matrix(path=write("0,25;0,5\n1,0;0,0\n"), decimal="comma").numbers.tolist() == GAME


def test_two_tables_must_list_the_actions_alike(write):
    with pytest.raises(InputError, match="different orders"):
        arena.Matrix(path=write("C,D\n1,0\n3,2\n"), second=write("D,C\n1,0\n3,2\n", "b.csv"))


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("0,1\n1,0\n0,1\n", "3 by 2 actions, taking every row as an action."),
        (",H,T\nH,1,0\nT,0,1\n", "2 by 2 actions, taking line 1 as the header and the first column as labels."),
    ],
)
def test_a_run_says_what_was_read(cli, write, text, note):
    done = cli(f"run --game {write(text)} --player hedge --player hedge --rounds 3 --out run --json")
    assert f"Read a game of {note}" in json.loads(done.out)["matches"][0]["notes"]
    write("changed")
    assert cli("replay run").status == 0


def test_a_corner_that_names_both_players_stands_above_labels():
    Path("game.csv").write_text("A\\B,L,R\n1,3,-1\n2,-2,4\n")
    assert read_game_table("game.csv").numbers.tolist() == [[3, -1], [-2, 4]]


def test_an_array_of_pairs_is_not_silently_a_table_for_each_player():
    pairs = [[(3, 3), (0, 5)], [(5, 0), (1, 1)]]
    with pytest.raises(InputError, match="a pair of numbers for each outcome"):
        arena.Matrix(numbers=pairs)
    assert "Player 1's is [[3.0, 0.0], [5.0, 1.0]]" in arena.Matrix(numbers=np.moveaxis(pairs, -1, 0)).notes()[0]


def test_the_note_says_whether_more_is_better(write):
    path = write("0.7,0.2\n0.4,0.6\n")
    assert "The numbers are losses" in arena.Matrix(path=path).notes()[-1]
    assert "The numbers are payoffs" in arena.Matrix(path=path, payoffs=True).notes()[-1]
