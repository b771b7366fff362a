import shlex

import pytest


@pytest.fixture
def follow(cli):
    """Run the command with which a question ends, and see that it works."""

    def call(asked):
        assert asked.status == 2
        program, *words = shlex.split(asked.err.rpartition("To read it so, run: ")[2])
        assert program == "arena", asked.err
        done = cli(*map(_Word, words))
        assert done.status == 0, done.err
        return done

    return call


class _Word:
    """One argument, which the fixture `cli` does not split at its spaces."""

    def __init__(self, text):
        self.text = text

    def __str__(self):
        return self.text
