import os
import time

from gemini_wrapper.sessions.answer_cache import CACHE_SECONDS, AnswerCache


def backdate(file, seconds):
    os.utime(file, (time.time() - seconds,) * 2)


def test_the_oldest_answers_go_when_the_cache_is_full(tmp_path):
    cache = AnswerCache(tmp_path / "cache", most_bytes=1_000)
    for number in range(8):
        cache.put(f"key{number}", b"x" * 300)
        backdate(tmp_path / f"cache/key{number}", 100 - number)
    assert [number for number in range(8) if cache.get(f"key{number}")] == [5, 6, 7]


def test_an_old_answer_is_not_used(tmp_path):
    cache = AnswerCache(tmp_path / "cache")
    cache.put("key", b"x")
    assert cache.get("key") == b"x"
    backdate(tmp_path / "cache/key", CACHE_SECONDS + 1)
    assert cache.get("key") is None
