"""A child process that answers JSON lines. It cannot hang, flood or outlive the run."""

import os
import shlex
import signal
import subprocess
from contextlib import suppress
from typing import Any, cast

import orjson
import trio

from arena.errors import InputError

LONGEST_LINE = 2**24
# Runs beside the child and kills its group and session once its input closes, as it does even on kill -9.
WATCHDOG = 'read -r _; exec 2>/dev/null; kill -s KILL -- "-$0"; pkill -KILL -s "$0"'


class ChildFailure(Exception):
    """A failure of the child. Its text completes the sentence "The child ..."."""


class Child:
    def __init__(self, process: trio.Process, timeout: float) -> None:
        self.process, self.timeout = process, timeout
        self.input, self.output = cast(trio.abc.SendStream, process.stdin), cast(trio.abc.ReceiveStream, process.stdout)
        self.watchdog = subprocess.Popen(
            ["sh", "-c", WATCHDOG, str(process.pid)], stdin=subprocess.PIPE, start_new_session=True
        )
        self.failure: str | None = None
        self.unsent: list[dict[str, Any]] = []
        """Messages that need no answer. They go with the next question."""

    @classmethod
    async def start(cls, command: str | tuple[str, ...], timeout: float) -> "Child":
        try:
            process = await trio.lowlevel.open_process(
                shlex.split(command) if isinstance(command, str) else list(command),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                start_new_session=True,
            )
        except (OSError, ValueError, IndexError) as error:
            raise InputError(f"Cannot start the outside command {command!r}: {error}.") from None
        return cls(process, timeout)

    async def ask(self, question: dict[str, Any]) -> dict[str, Any]:
        """Send a question and return its answer. After a failure the child is dead, and every question fails alike."""
        if self.failure is None:
            try:
                with trio.fail_after(self.timeout):
                    await self._send(question)
                    return self._parse(await self._read_line(), question["round"])
            except trio.TooSlowError:
                self.fail(f"gave no answer within {self.timeout:g} s")
            except (trio.BrokenResourceError, EOFError):
                self.fail(await self._how_it_ended())
            except ChildFailure as failure:
                self.fail(str(failure))
        self.unsent.clear()
        raise ChildFailure(self.failure)

    def fail(self, reason: str) -> None:
        self.failure = reason
        self._kill()

    async def stop(self) -> None:
        with trio.move_on_after(0.5), suppress(trio.BrokenResourceError):
            if self.failure is None:
                await self._send({"type": "end"})
                await self.input.aclose()
                await self.process.wait()
        self._kill()
        self.watchdog.communicate()
        await self.process.wait()
        await self.input.aclose()
        await self.output.aclose()

    async def _send(self, message: dict[str, Any]) -> None:
        options = orjson.OPT_APPEND_NEWLINE
        lines, self.unsent = [orjson.dumps(each, option=options) for each in (*self.unsent, message)], []
        await self.input.send_all(b"".join(lines))

    async def _read_line(self) -> bytes:
        line = bytearray()
        while True:
            chunk = await self.output.receive_some()
            if not chunk:
                raise EOFError
            line += chunk
            if len(line) > LONGEST_LINE:
                raise ChildFailure(f"wrote more than {LONGEST_LINE >> 20} MiB without ending a line")
            if b"\n" in chunk and line.strip():
                return bytes(line.strip())

    @staticmethod
    def _parse(line: bytes, round: int) -> dict[str, Any]:
        if b"\n" in line:
            raise ChildFailure("wrote more than one line for one question")
        with suppress(orjson.JSONDecodeError):
            answer = orjson.loads(line)
            if isinstance(answer, dict) and answer.get("round") == round:
                return answer
        shown = line[:60].decode(errors="replace")
        raise ChildFailure(f'wrote {shown!r}, which is not a JSON object with "round": {round}')

    async def _how_it_ended(self) -> str:
        with trio.move_on_after(0.5):
            status = await self.process.wait()
            return f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        return "closed its standard streams"

    def _kill(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
