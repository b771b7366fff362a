"""The text of a corpus's files. A few bytes that do not decode are replaced, as in MALLET, and counted."""

import bz2
import gzip
import lzma
import re
import unicodedata
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from attrs import define, evolve, field

from arena.errors import InputError
from arena.files import CHUNK, check_bytes, require_room
from arena.winnow.reading.labelled import Labelled, Lines

LARGEST_CORPUS = 2 * 10**9  # Bytes, of all its files together.
ROW_MEMORY = 300  # Bytes for each line, once it is parsed.
FIELD_MEMORY = 30  # Bytes for each word or feature in a line.
UNPACKERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
UNDECODED = re.compile("[\0\udc80-\udcff]")  # A zero byte, or what "surrogateescape" makes of a bad one.
REPLACEMENT = "\ufffd"
MOST_REPLACED = 0.2
"""The share of all characters past which the encoding must be wrong."""
ADVICE = "Give the encoding, such as --encoding cp1252 or --encoding utf-16."


@define
class Decoder:
    """Reads the files of one corpus, and counts the bytes that it replaces in all of them."""

    encoding: str = field(default="UTF-8")
    most: int = field(factory=lambda: LARGEST_CORPUS)
    characters: int = 0
    replaced: int = 0
    first_place: str = ""

    @encoding.validator
    def _is_known(self, _: Any, encoding: str) -> None:
        try:
            "a".encode(encoding)
        except (LookupError, TypeError, ValueError):
            raise InputError(f"Unknown encoding {encoding!r}. Common ones are utf-8, cp1252 and utf-16.") from None

    def text(self, path: Path) -> str:
        """Return a file's text, with newlines as \\n and each accented letter as one character."""
        text = self._read(path)
        if ("\0" in text or not text.isascii()) and (first := UNDECODED.search(text)):
            self.first_place = self.first_place or _place(path, text, first.start())
            text, count = UNDECODED.subn(REPLACEMENT, text)
            self.replaced += count
        if len(text) > CHUNK:
            require_room(path, len(text) + ROW_MEMORY * text.count("\n") + FIELD_MEMORY * text.count(" "))
        # Files that were joined with `cat` have byte-order marks in the middle.
        return unicodedata.normalize("NFC", text.replace("\ufeff", ""))

    def lines(self, path: Path) -> Lines:
        lines = enumerate(self.text(path).split("\n"), start=1)
        self.refuse(self.replaced > MOST_REPLACED * self.characters)
        return [(number, line) for number, line in lines if line and not line.isspace()]

    def checked(self, data: Labelled) -> Labelled:
        """Return the rows with a warning of any replaced bytes. A damaged label is refused: it may merge classes."""
        if not self.replaced:
            return data
        self.refuse(self.replaced > MOST_REPLACED * self.characters)
        self.refuse(any(REPLACEMENT in label for label in data.labels))
        warning = (
            f"Replaced {self.replaced:,} byte(s) that are not {self.encoding}, the first in {self.first_place}. "
            "If the text has another encoding, give it, such as --encoding cp1252."
        )
        return evolve(data, warnings=(warning, *data.warnings))

    def refuse(self, damaged: bool) -> None:
        if damaged:
            raise InputError(f"{self.first_place}: this is not {self.encoding} text. {ADVICE}")

    def _read(self, path: Path) -> str:
        parts: list[str] = []
        opener = UNPACKERS.get(path.suffix.lower(), open)
        try:
            check_bytes(path, path.stat().st_size, self.most)
            with opener(path, "rt", encoding=self.encoding, errors="surrogateescape") as file:
                while part := file.read(CHUNK):
                    parts.append(part)
                    if _is_binary(part):
                        text = "".join(parts)
                        place = _place(path, text, text.index("\0"))
                        raise InputError(f"{place}: zero bytes, so this is not {self.encoding} text. {ADVICE}")
                    self.characters += len(part)
                    check_bytes(path, (len(parts) - 1) * CHUNK + len(part), self.most)
                    if self.characters > self.most:
                        check_bytes(f"The corpus with {path}", self.characters, self.most)
        except UnicodeError:
            raise InputError(f"{path} is not {self.encoding} text. Give its encoding with --encoding.") from None
        except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
            raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}.") from None
        return "".join(parts)


def _is_binary(text: str) -> bool:
    """Whether it has a zero byte and many bad ones, as pictures, archives and UTF-16 do. A stray one is allowed."""
    return "\0" in text and UNDECODED.subn("", text)[1] > 3 + len(text) // 100


def _place(path: Path, text: str, position: int) -> str:
    line = text.count("\n", 0, position) + 1
    return f"{path}, line {line}"
