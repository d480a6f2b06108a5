"""A shard as prompt text, with delimiters that no file can forge and receipts that prove it was read."""

import itertools
from dataclasses import dataclass, field

from gemini_wrapper.hashing import digest
from gemini_wrapper.project.documents import Attachment
from gemini_wrapper.project.shards import Piece, Shard

# A smaller file is never interrupted by the middle receipt: no CLI cuts its input that finely.
INTERRUPTIBLE_CHARACTERS = 16_000


@dataclass(frozen=True)
class Packed:
    text: str = field(repr=False)
    delimiter: str
    receipts: tuple[str, ...]
    attachments: tuple[Attachment, ...] = field(repr=False)

    def __add__(self, other: "Packed") -> "Packed":
        return Packed(
            self.text + other.text,
            other.delimiter,
            self.receipts + other.receipts,
            self.attachments + other.attachments,
        )

    def is_acknowledged_by(self, answer: object) -> bool:
        given = str(answer).lower()
        return all(receipt.removeprefix("RECEIPT-") in given for receipt in self.receipts)


def pack(shard: Shard) -> Packed:
    attachments = tuple(piece.document.attachment for piece in shard.pieces if piece.document.attachment)
    blocks = [(_heading(piece), piece.text) for piece in shard.pieces]
    content = digest(*itertools.chain.from_iterable(blocks), *(each.data for each in attachments))
    delimiter = f"==={content[:8]}==="
    head, middle, tail = (f"RECEIPT-{digest(content, place)[:8]}" for place in ("head", "middle", "tail"))
    first, second = _halves(blocks)
    parts = []
    for heading, text in ((head, ""), *first, (middle, ""), *second, (tail, "")):
        parts += [f"{delimiter} {heading}\n", text, "\n" if text and not text.endswith("\n") else ""]
    return Packed("".join(parts), delimiter, (head, middle, tail), attachments)


def _heading(piece: Piece) -> str:
    document = piece.document
    if document.attachment:
        return f"FILE {document.path} [attached as {document.attachment.mime_type}]"
    heading = f"FILE {document.path}" + "".join(f" [{note}]" for note in (document.note, piece.note) if note)
    if piece.is_whole or piece.note:
        return heading
    stretch = "start" if piece.start == 0 else "end" if piece.end == len(document.text) else "middle"
    return f"{heading} [only a stretch from its {stretch}]"


def _halves(blocks: list[tuple[str, str]]) -> tuple[list[tuple[str, str]], list[tuple[str, str]]]:
    ends = list(itertools.accumulate(len(heading) + len(text) for heading, text in blocks))
    index = next(index for index, end in enumerate(ends) if 2 * end >= ends[-1])
    heading, text = blocks[index]
    offset = len(text) - (ends[index] - ends[-1] // 2)
    cut = text.find("\n", max(offset, 0), -1) + 1
    if cut and len(text) > max(INTERRUPTIBLE_CHARACTERS, ends[-1] // 2):
        rest = (f"{heading} [continued]", text[cut:])
        return [*blocks[:index], (heading, text[:cut])], [rest, *blocks[index + 1 :]]
    index += 2 * offset >= len(text)
    return blocks[:index], blocks[index:]
