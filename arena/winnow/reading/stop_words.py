"""Words to leave out of a text."""

import re
from collections.abc import Iterable
from pathlib import Path

from arena.winnow.reading.corpus import Decoder

LONGEST_STOP_LIST = 10**8  # Bytes.
APOSTROPHES = "'\u2019\u2018\u02bc"
COMMENT = re.compile(r"^ *#+ +\w.*", re.MULTILINE)

ENGLISH = """
a an the this that these those each every either neither some any no all both few many much more most less least
other others another such same own several enough
i me my mine myself we us our ours ourselves you your yours yourself yourselves he him his himself she her hers
herself it its itself they them their theirs themselves one ones
who whom whose which what whoever whatever whichever when whenever where wherever why how
anybody anyone anything anywhere everybody everyone everything everywhere nobody none nothing nowhere somebody
someone something somewhere somehow sometimes
am is are was were be been being have has had having do does did doing done
can cannot could may might must shall should will would ought
about above across after against along among amongst around as at before behind below beneath beside besides between
beyond by despite down during except for from in inside into of off on onto out outside over per since through
throughout to toward towards under until up upon via with within without
and but or nor so yet if unless because although though while whereas whether than
again almost already also always else etc even ever hence here however indeed instead just never not now often once
only otherwise perhaps quite rather still then there therefore thus too very
i'm i've i'd i'll we're we've we'd we'll you're you've you'd you'll he's he'd he'll she's she'd she'll it's it'd it'll
they're they've they'd they'll that's there's here's what's who's where's how's let's
isn't aren't wasn't weren't hasn't haven't hadn't doesn't don't didn't can't couldn't mustn't needn't shan't
shouldn't won't wouldn't could've should've would've
"""
"""Determiners, pronouns, auxiliaries, prepositions, conjunctions and a few adverbs: no word that names a topic."""


def read_stop_list(path: Path, encoding: str) -> list[str]:
    """Read words that have white space, commas or semicolons between them, and perhaps double quotes."""
    decoder = Decoder(encoding, LONGEST_STOP_LIST)
    text = COMMENT.sub("", decoder.text(path))
    decoder.refuse(decoder.replaced > 0)
    # The fields as they stand count too, since a token may be a comma or hold one.
    return [*text.split(), *re.findall(r'[^\s,;"]+', text)]


def with_every_apostrophe(words: Iterable[str]) -> list[str]:
    """Return each word once, and once more for each other way of typing its apostrophe.

    >>> len(with_every_apostrophe(["the", "it's", "the"]))
    5
    """
    apostrophe = re.compile(f"[{APOSTROPHES}]")
    return list(dict.fromkeys(apostrophe.sub(mark, word) for word in words for mark in APOSTROPHES))
