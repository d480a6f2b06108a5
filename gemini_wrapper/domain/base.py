"""What the other values are built from."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

Access = Literal["none", "search", "read", "write"]
"""The tools that a model gets."""
Tier = Literal["flash", "pro"]
Depth = Literal["shallow", "medium", "deep"]


class Record(BaseModel):
    # Building validators on first use keeps the server's and the terminal's start short.
    model_config = ConfigDict(defer_build=True)


class FrozenRecord(Record):
    model_config = ConfigDict(frozen=True)
