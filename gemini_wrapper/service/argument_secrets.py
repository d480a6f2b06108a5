"""Remembering the secrets that a caller's arguments named, so that a later process masks them in the files too.

They are kept as two halves, each of them random bytes: one in the session, and one on this machine.
"""

import json
import secrets
from dataclasses import asdict

from gemini_wrapper.errors import InputError
from gemini_wrapper.hashing import digest
from gemini_wrapper.project.secrets import NO_SECRETS, KnownSecrets, Secret
from gemini_wrapper.sessions.local_files import LocalFiles


def remember(known: KnownSecrets, files: LocalFiles, session_id: str) -> str | None:
    """Gives the session's half."""
    if not (listed := [asdict(each) for each in known]):
        return None
    data = json.dumps(listed).encode()
    half = secrets.token_bytes(len(data))
    files.put_private(session_id, digest(half), _xor(data, half))
    return half.hex()


def recall(half: str | None, files: LocalFiles, session_id: str) -> KnownSecrets:
    if half is None:
        return NO_SECRETS
    own = bytes.fromhex(half)
    if (other := files.get_private(session_id, digest(own))) is None:
        raise InputError(
            "This job's arguments held a secret, which only the machine that started it can mask in the files. "
            "Continue it there, or start it again here."
        )
    return KnownSecrets(Secret(**each) for each in json.loads(_xor(own, other)))


def _xor(one: bytes, other: bytes) -> bytes:
    return (int.from_bytes(one) ^ int.from_bytes(other)).to_bytes(len(one))
