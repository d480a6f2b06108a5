"""The one hash behind keys, ids and markers."""

import hashlib


def digest(*parts: str | bytes) -> str:
    """A hex digest that also depends on where each part ends."""
    state = hashlib.sha256()
    for part in parts:
        data = part.encode(errors="surrogatepass") if isinstance(part, str) else part
        state.update(len(data).to_bytes(8))
        state.update(data)
    return state.hexdigest()[:32]
