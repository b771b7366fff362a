"""Noticing that a token pattern leaves out most of what the texts say."""

from collections.abc import Iterable

import regex
from attrs import frozen

FIELD = regex.compile(r"\S+")
CONTENT = regex.compile(r"[\p{L}\p{M}\p{N}]")
MEASUREMENT = regex.compile(r"\p{L}[\w.-]*+[=:][+-]?\.?\d")


@frozen
class Dropped:
    """A field, which is what white space parts, is cut if a letter or digit of it is in no token."""

    texts: int
    fields: int
    cut: list[str]
    measurements: list[str]
    """The cut fields of the form height=3.2."""
    texts_with_measurements: int
    wordless: int
    """The texts that have fields and no token."""

    @property
    def mostly_measurements(self) -> bool:
        return 0 < self.fields <= 2 * len(self.measurements)

    def complaint(self) -> str | None:
        """Ordinary English has about a quarter of its fields cut, since short words are no tokens."""
        if self.mostly_measurements or 2 * self.texts_with_measurements > self.texts:
            return (
                f"the numbers in fields such as '{self.measurements[0][:60]}' are dropped. To use their values, "
                r"write SVMlight rows, 'label name:value ...'. --token-regex '\S+' makes each field a word."
            )
        if 2 * len(self.cut) > self.fields:
            what = f"all or part of about {len(self.cut) / self.fields:.0%} of the words, such as '{self.cut[0][:60]}'"
        elif 10 * self.wordless > self.texts:
            what = f"every word of about {self.wordless / self.texts:.0%} of the texts"
        else:
            return None
        return rf"tokenising drops {what}. Training with --token-regex '\w+' keeps digits, short words and vowel signs."


def dropped_by(token_regex: str, texts: Iterable[str]) -> Dropped:
    """
    >>> dropped_by("[a-z]{3,}", ["height=3.2 is tall !"]).cut
    ['height=3.2', 'is']
    """
    count = fields = with_measurements = wordless = 0
    cut: list[str] = []
    measurements: list[str] = []
    for text in texts:
        rest, tokens = regex.subn(token_regex, lambda token: " " * len(token[0]), text)
        found = [field for field in FIELD.finditer(text) if CONTENT.search(field[0])]
        lost = [field[0] for field in found if CONTENT.search(rest, field.start(), field.end())]
        measured = [field for field in lost if MEASUREMENT.match(field)]
        count += 1
        fields += len(found)
        with_measurements += bool(measured)
        wordless += bool(found) and not tokens
        cut += lost
        measurements += measured
    return Dropped(count, fields, cut, measurements, with_measurements, wordless)
