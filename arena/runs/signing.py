"""Telling the checkpoints that this user's Arena wrote from anyone else's.

A player's state could name a file, and no rule can tell which of its values do. So a checkpoint is signed, with a
key that never enters a run folder.
"""

import hmac
import os
import secrets
from pathlib import Path

SIGNATURE_BYTES = 32


def key_for(run: str) -> bytes:
    """Where the user's key can be neither read nor made, the run gets one that nobody will have again."""
    try:
        return hmac.digest(_users_key(), run.encode(), "sha256")
    except (OSError, RuntimeError):
        return secrets.token_bytes(32)


def _users_key() -> bytes:
    path = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "arena" / "key"
    if not (path.exists() and path.stat().st_size):
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(secrets.token_bytes(32))
    return path.read_bytes()[:32]  # If two processes made it at once, the first to write decides.


def signed(content: bytes, key: bytes) -> bytes:
    return content + hmac.digest(key, content, "sha256")


def split_signature(stored: bytes, key: bytes) -> tuple[bytes, bool]:
    """The content, and whether it was signed with this key."""
    content = stored[:-SIGNATURE_BYTES]
    return content, hmac.compare_digest(stored[-SIGNATURE_BYTES:], hmac.digest(key, content, "sha256"))
