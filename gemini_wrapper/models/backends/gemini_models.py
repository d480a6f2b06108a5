"""The Gemini models that are used when the caller names none."""

from collections.abc import Mapping
from dataclasses import replace

from gemini_wrapper.domain.base import Tier
from gemini_wrapper.models.base import ModelChoice
from gemini_wrapper.settings import Settings

# Google shows the daily limits only on each user's dashboard. These are what users report.
HYDROGEN = ModelChoice("gemini-4-hydrogen", free_daily_calls=20)
PRO = ModelChoice("gemini-3.1-pro-preview", free_daily_calls=0)
FLASH = ModelChoice("gemini-3.8-flash", free_daily_calls=20)
LITE = ModelChoice("gemini-3.5-flash-lite", is_last_resort=True, free_daily_calls=500)


def default_models(tier: Tier, settings: Settings, aliases: Mapping[str, str] = {}) -> list[ModelChoice]:
    flash = [replace(HYDROGEN, thinking="medium"), FLASH, LITE]
    flash = [named_model(settings.flash_model)] if settings.flash_model else flash
    pro = [named_model(settings.pro_model)] if settings.pro_model else [HYDROGEN, PRO]
    chosen: dict[str, ModelChoice] = {}
    for each in (pro if tier == "pro" else []) + flash:
        chosen.setdefault(each.id, each if each.is_named else replace(each, id=aliases.get(each.id, each.id)))
    return list(chosen.values())


def named_model(model: str) -> ModelChoice:
    limits = {each.id: each.free_daily_calls for each in (HYDROGEN, PRO, FLASH, LITE)}
    return ModelChoice(model, is_named=True, free_daily_calls=limits.get(model))
