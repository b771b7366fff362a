"""Runs the examples of a page of the manual, and checks its printed output.

As a script, it does so in the current folder for the pages that it is given, with whatever Arena this Python has.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def printed_by(page):
    """Run a page's examples in order, and return what they print."""
    for folder in ("examples", "scenarios"):
        shutil.copytree(ROOT / folder, folder, dirs_exist_ok=True)
    site = str(Path("site").resolve())
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": os.pathsep.join(filter(None, [site, os.environ.get("PYTHONPATH")])),
    }
    environment |= {"PIP_TARGET": site, "PIP_NO_INDEX": "1", "PIP_NO_BUILD_ISOLATION": "0"}
    steps = []
    for language, code in BLOCK.findall(page.read_text()):
        if named := re.match(r"# file: (\S+)", code):
            Path(named[1]).parent.mkdir(exist_ok=True)
            Path(named[1]).write_text(code)
        elif language == "python" and steps and steps[-1][0] == "python":
            steps[-1][1] += code
        elif language in ("python", "sh"):
            steps.append([language, code])
    printed = ""
    for language, code in steps:
        Path("example").write_text(code)
        command = [sys.executable] if language == "python" else ["bash", "-e", "-o", "pipefail"]
        done = subprocess.run([*command, "example"], env=environment, capture_output=True, text=True)
        assert done.returncode == 0, code + done.stdout + done.stderr
        printed += done.stdout
    return printed


def shown_on(page):
    """Return the lines that a page gives as printed output."""
    blocks = (code for language, code in BLOCK.findall(page.read_text()) if language == "text")
    return [line for code in blocks for line in code.splitlines() if line.strip()]


def not_printed(shown, printed):
    """Return the lines that were not printed. Spacing and the length of a table's rule do not count."""

    def words(line):
        return tuple(re.sub("─+", "─", line).split())

    lines = set(map(words, printed.splitlines()))
    return [line for line in shown if words(line) not in lines]


def check(page):
    printed = printed_by(page)
    missing = not_printed(shown_on(page), printed)
    assert not missing, "\n".join([f"{page.name} shows:", *missing, "", "But its examples print:", printed])


if __name__ == "__main__":
    for name in sys.argv[1:]:
        check(Path(name))
