"""Texts as word counts, tokenised as by MALLET."""

import random
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

import regex
from attrs import evolve, field, frozen
from attrs.validators import deep_iterable, instance_of

from arena.errors import InputError
from arena.readers.dropped_text import dropped_by
from arena.readers.labelled import Collector, Labelled

MALLET_TOKEN = r"\p{L}[\p{L}\p{P}]+\p{L}"
TEXTS_EXAMINED, CHARACTERS_EXAMINED = 300, 3000
"""The sample in which to look for what tokenising drops."""


@frozen
class Tokeniser:
    """By default a token has three or more characters: letters, and punctuation inside.

    >>> Tokeniser().count("Don't dig in the U.S.A., don't!")
    Counter({"don't": 2, 'dig': 1, 'the': 1, 'u.s.a': 1})
    """

    token_regex: str = field(default=MALLET_TOKEN, validator=instance_of(str))
    preserve_case: bool = field(default=False, validator=instance_of(bool))
    stop_words: Sequence[str] = field(default=(), validator=deep_iterable(instance_of(str)))

    def __attrs_post_init__(self) -> None:
        try:
            regex.compile(self.token_regex)
        except regex.error as error:
            raise InputError(f"The token pattern '{self.token_regex}' is not valid: {error}.") from None

    @cached_property
    def _dropped(self) -> set[str]:
        return {"", *(word.lower() for word in self.stop_words)}

    def cased(self, text: str) -> str:
        return text if self.preserve_case else text.lower()

    def count(self, text: str) -> Counter[str]:
        matches = regex.finditer(self.token_regex, self.cased(text))
        dropped = self._dropped
        return Counter(token for match in matches if (token := match[0]).lower() not in dropped)


def parse_texts(texts: Sequence[tuple[str, str]], source: Path, tokeniser: Tokeniser) -> Labelled:
    """A row without a label for each name and text."""
    rows = ((name, "", unicodedata.normalize("NFC", text)) for name, text in texts)
    return count_words(rows, len(texts), source, tokeniser)


def count_words(
    texts: Iterable[tuple[str, str, str]], how_many: int, source: Path | str, tokeniser: Tokeniser
) -> Labelled:
    """A row for each name, label and text, with what tokenising drops from a sample of them."""
    rows, sample = Collector(), []
    # The sample is drawn, since a fixed step could fall on one class of several that take turns.
    examined = set(random.Random(0).sample(range(how_many), min(how_many, TEXTS_EXAMINED)))
    for row, (name, label, text) in enumerate(texts):
        counts = tokeniser.count(text)
        rows.add(name, label, counts, counts.values())
        if row in examined:
            sample.append(tokeniser.cased(text[:CHARACTERS_EXAMINED]))
    dropped = dropped_by(tokeniser.token_regex, sample)
    complaint = dropped.complaint()
    data = rows.finish(source, [f"{source}: {complaint}"] if complaint else [])
    return evolve(data, dropped=dropped)
