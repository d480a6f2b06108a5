"""Rendering templates into masked prompts."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gemini_wrapper.domain.base import Access
from gemini_wrapper.formatting import compact
from gemini_wrapper.hashing import digest
from gemini_wrapper.project.documents import Document, estimate_tokens, secrets_of
from gemini_wrapper.project.packing import Packed, pack
from gemini_wrapper.project.secrets import NO_SECRETS, KnownSecrets, mask
from gemini_wrapper.project.shards import Shard
from gemini_wrapper.validation.schemas import Schema

if TYPE_CHECKING:
    from jinja2 import Environment

Variables = Mapping[str, Any]


@dataclass(frozen=True)
class Tools:
    access: Access = "none"
    workspace: Path | None = None
    resume: str | None = None
    """The CLI's own session, for an agent in a workspace."""


NO_TOOLS = Tools()


@dataclass(frozen=True)
class Addition:
    """More files, with the template that introduces them."""

    template: str
    variables: Variables
    shard: Shard


@dataclass(frozen=True)
class Prompt:
    text: str = field(repr=False)
    schema: Schema | None = None
    shard: Shard | None = None
    packed: Packed | None = None
    attachments: tuple[tuple[str, bytes], ...] = field(default=(), repr=False)
    tools: Tools = NO_TOOLS
    background: str = ""
    """Text that orients the model, but whose change is no reason to pay for the answer again."""

    @cached_property
    def key(self) -> str:
        """The text holds the schema, and its receipts depend on the attachments."""
        return digest(self.text.replace(self.background, "", 1))

    @cached_property
    def tokens(self) -> int:
        if self.shard is None or self.packed is None:
            return estimate_tokens(self.text)
        return self.shard.tokens + (len(self.text) - len(self.packed.text)) // 4

    @property
    def documents(self) -> list[Document]:
        return list(self.shard.documents.values()) if self.shard else []

    def followed_by(self, template: str, **variables: Any) -> "Prompt":
        """This prompt again with a postscript, which leaves the part that a provider has cached unchanged."""
        return replace(self, text=self.text.rstrip("\n") + "\n\n" + _fill(template, variables))

    def with_addition(self, addition: Addition, known: KnownSecrets) -> "Prompt":
        """At the end, for the same reason."""
        more = render(addition.template, addition.variables, shard=addition.shard, known=known)
        return replace(
            self,
            text=self.text.rstrip("\n") + "\n\n" + more.text,
            shard=Shard((*(self.shard.pieces if self.shard else ()), *addition.shard.pieces)),
            packed=self.packed + more.packed if self.packed and more.packed else self.packed or more.packed,
            attachments=self.attachments + more.attachments,
        )


def render(
    template: str,
    variables: Variables,
    *,
    schema: Schema | None = None,
    shard: Shard | None = None,
    known: KnownSecrets = NO_SECRETS,
) -> Prompt:
    """The shard's files are masked already; all the text around them is masked here."""
    packed = pack(shard) if shard and shard.pieces else None
    slot = f"<files {secrets.randbits(64)}>"
    given = {"files": packed and slot, "delimiter": packed and packed.delimiter, "schema": schema and schema.definition}
    frame, _ = mask(_fill(template, {**variables, **given}), "prompt")
    documents = list(shard.documents.values()) if shard else []
    text = known.and_also(secrets_of(documents)).mask(frame)
    text = text.replace(slot, _without_each_others_secrets(documents, packed.text)) if packed else text
    attachments = tuple((each.mime_type, each.data) for each in packed.attachments) if packed else ()
    return Prompt(text, schema, shard, packed, attachments, background=variables.get("folder_map", ""))


def _without_each_others_secrets(documents: list[Document], text: str) -> str:
    """Files that were read together have lost those already, though their names have not."""
    own = list(secrets_of(documents))
    known, names = KnownSecrets(own), "\n".join(f"{each.path} {each.note}" for each in documents)
    is_done = all(searched.and_also(own) is searched for searched in {each.searched_for for each in documents})
    return text if is_done and known.mask(names) == names else known.mask(text)


def _fill(template: str, variables: Variables) -> str:
    return _environment().get_template(f"{template}.j2").render(variables)


@cache
def _environment() -> "Environment":
    import jinja2

    folder = resources.files("gemini_wrapper.prompts")
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda name: folder.joinpath(name).read_text(encoding="utf-8")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["json"] = compact
    return environment
