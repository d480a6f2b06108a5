"""Reading the settings: the environment over a TOML file in the user's config folder, never the scanned project."""

import difflib
import os
import tomllib
from pathlib import Path
from typing import Any

from pydantic import AliasGenerator, ValidationError, model_validator
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

from gemini_wrapper.errors import SettingsError
from gemini_wrapper.settings import Settings, config_file, variable


class _UserSettings(Settings, BaseSettings):
    model_config = SettingsConfigDict(
        alias_generator=AliasGenerator(validation_alias=variable),
        case_sensitive=os.name != "nt",
        enable_decoding=False,
        env_ignore_empty=True,
    )

    @classmethod
    def settings_customise_sources(  # type: ignore[override]
        cls,
        _: object,
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        **__: object,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, values: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in values.items() if not (isinstance(value, str) and value.isspace())}


def load_settings() -> Settings:
    from_file = _read_file(config_file())
    own_redis = from_file.get(variable("redis_url"))
    if own_redis:
        from_file.setdefault(variable("store"), "redis")
    try:
        settings = _UserSettings(**from_file)
    except ValidationError as error:
        first = error.errors()[0]
        name, *inner = map(str, first["loc"])
        setting = next(each for each in Settings.model_fields if variable(each) == name)
        source = f"from {name}" if os.environ.get(name) else f"in {config_file()}"
        raise SettingsError(f"The setting {'.'.join([setting, *inner])} {source} is wrong: {first['msg']}.") from None
    # A shell's REDIS_URL is often for the user's own application, so alone it does not replace ours.
    keeps_own = own_redis and not os.environ.get(variable("store"))
    return settings.model_copy(update={"redis_url": str(own_redis)}) if keeps_own else settings


def _read_file(path: Path) -> dict[str, Any]:
    """By variable. A key is the setting's name or its variable's, in any case."""
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        raise SettingsError(f"Cannot read {path} as UTF-8 TOML: {error}") from None
    names = {spelling: variable(name) for name in Settings.model_fields for spelling in (name, variable(name).lower())}
    values = {}
    for key, value in table.items():
        spelling = key.lower().replace("-", "_")
        if spelling not in names:
            closest = difflib.get_close_matches(spelling, Settings.model_fields, n=1, cutoff=0)[0]
            raise SettingsError(f"{path} has an unknown setting, {key}. The closest is {closest}.")
        values[names[spelling]] = value
    return values
