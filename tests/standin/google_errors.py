"""The Gemini API's refusals, with the status, message and details that its users report."""

from tests.standin.server import Step

RPC = "type.googleapis.com/google.rpc"
STATUS_NAMES = {
    400: "INVALID_ARGUMENT",
    401: "UNAUTHENTICATED",
    402: "RESOURCE_EXHAUSTED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    500: "INTERNAL",
    503: "UNAVAILABLE",
}
_LIMITS_PAGE = "https://ai.google.dev/gemini-api/docs/rate-limits"
_EXCEEDED = f"You exceeded your current quota, please check your plan and billing details. For more information on this error, head to: {_LIMITS_PAGE}."
_HELP = {"@type": f"{RPC}.Help", "links": [{"description": "Learn more about Gemini API quotas", "url": _LIMITS_PAGE}]}


def _exceeded(model, seconds, *quotas, free):
    """Each quota is what it counts, its period and its limit."""
    lines, violations = [], []
    for counted, period, limit in quotas:
        metric = f"generativelanguage.googleapis.com/generate_content_{'free' if free else 'paid'}_tier_{counted}"
        kind = (
            "GenerateRequestsPer{}PerProjectPerModel"
            if counted == "requests"
            else "GenerateContentInputTokensPerModelPer{}"
        )
        daily = f", description: Generate content requests per day limit exceeded{' on Free Tier' * free}."
        lines.append(
            f"* Quota exceeded for metric: {metric}, limit: {limit}, model: {model}{daily * (period == 'Day' and limit > 0)}"
        )
        violations.append(
            {"quotaMetric": metric, "quotaId": kind.format(period) + "-FreeTier" * free, "quotaValue": str(limit)}
        )
    hours, rest = divmod(seconds, 3600)
    wait = f"{hours:.0f}h{rest // 60:.0f}m{rest % 60:.3f}s" if hours else f"{seconds:.3f}s"
    details = [_HELP, {"@type": f"{RPC}.QuotaFailure", "violations": violations}] if quotas else []
    details.append({"@type": f"{RPC}.RetryInfo", "retryDelay": f"{seconds:.3f}s"})
    return Step(status=429, message="\n".join([_EXCEEDED, *lines, f"Please retry in {wait}."]), details=details)


def rate_limit(seconds, *, tokens=None, calls=None, model="any", free=False):
    stated = [(name, "Minute", limit) for name, limit in (("input_token_count", tokens), ("requests", calls)) if limit]
    return _exceeded(model, seconds, *stated, free=free)


def daily_quota(calls=20, *, model="any", free=False):
    return _exceeded(model, 52_807.4, ("requests", "Day", calls), free=free)


def never_had(model):
    quotas = [(counted, period, 0) for counted in ("requests", "input_token_count") for period in ("Day", "Minute")]
    return _exceeded(model, 25.5, *quotas, free=True)


def no_search():
    return Step(status=429, message=_EXCEEDED, details=[_HELP])


def spending_rate():
    message = "You exceeded your spend-based rate limit. Your spending rate has exceeded the allowed limit for your account's billing history and tier."
    return Step(status=429, message=message)


def spending_cap():
    message = "Your project has exceeded its monthly spending cap. Please go to AI Studio at https://ai.studio/spend to manage your project spend cap."
    return Step(status=429, message=message)


def no_credits():
    message = "Your prepayment credits are depleted. Please go to AI Studio at https://ai.studio/projects to manage your project and billing."
    return Step(status=402, message=message)


def overloaded():
    message = "This model is currently experiencing high demand. Spikes in demand are usually temporary. Please try again later."
    return Step(status=503, message=message)


def unknown_model(model, version="v1beta"):
    message = f"models/{model} is not found for API version {version}, or is not supported for generateContent. Call ModelService.ListModels to see the list of available models and their supported methods."
    return Step(status=404, message=message)


def invalid(message):
    return Step(status=400, message=message)
