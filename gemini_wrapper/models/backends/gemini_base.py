"""What the two Gemini backends share: their models, and how they read Google's errors."""

from collections.abc import Mapping

from gemini_wrapper import gemini_key
from gemini_wrapper.domain.base import Tier
from gemini_wrapper.errors import QuotaError, RateLimitError, WrapperError
from gemini_wrapper.models.backends import gemini_models
from gemini_wrapper.models.backends.google_errors import classify
from gemini_wrapper.models.base import Backend, ModelChoice, Request
from gemini_wrapper.settings import Settings


class GeminiBackend(Backend):
    vendor = "google"
    is_automatic = True
    settings: Settings
    aliases: Mapping[str, str] = {}
    has_searched = False
    """Once a search has worked, a refusal that names no limit is not for want of a paid key."""

    def default_models(self, tier: Tier) -> list[ModelChoice]:
        return gemini_models.default_models(tier, self.settings, self.aliases)

    def named_model(self, model: str) -> ModelChoice:
        return gemini_models.named_model(model)

    def seems_free(self) -> bool:
        return gemini_key.is_marked_as_free()

    def explain(self, status: int, text: str, request: Request) -> WrapperError:
        is_first_search = request.access == "search" and not self.has_searched
        error = classify(status, text, model=request.model, is_first_search=is_first_search)
        if isinstance(error, QuotaError | RateLimitError) and error.is_free:
            gemini_key.mark_as_free()
        return error
