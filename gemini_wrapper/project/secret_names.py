"""Which names tell that their value is a secret, and which only describe one."""

import re
from enum import IntEnum
from functools import lru_cache


class Evidence(IntEnum):
    NONE = 0
    WEAK = 1
    """The value must look like a password too."""
    SETTING = 2
    """Strong in a settings file, weak in code, where a `token` may be a parser's."""
    STRONG = 3


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_PASSWORD = re.compile(
    r"""(?x) [a-z]* (?: pass(?:words?|wd|phrase|code|wort) | pwd | secret )
      | (?: db | user | admin | root | smtp | ftp | mail | store | key | src | dest | require | ssh | bind | pg | sql
          | mysql | proxy | auth )? (?: pass | pw ) | psk | pswd | passw"""
)
_KEY = re.compile(
    r"""(?x) (?: api | secret | access | private | signing | encryption | master | licen[cs]e | auth | shared | account
               | app | hmac | jwt | subscription ) keys?
      | (?: api | auth | access | refresh | bearer | bot | secret | private | oauth | github | gitlab | slack | vault
          | admin | deploy | npm ) tokens?"""
)
_QUALIFIERS = word_set(
    """prod production staging stage dev development test qa local live old new admin root user db default value plain
    plaintext text raw clear b base enc encrypted confirm confirmation again repeat primary secondary replica backup
    master key str string bytes main ro rw"""
)
_DESCRIPTIONS = word_set(
    """hasher hashers field fields length len min max size label labels placeholder hint help title message msg error
    errors prompt file filename path dir url uri endpoint name names id ids ref arn type kind policy pattern regex re
    validator validators validation rule rules reset change changed expiry expires expiration ttl timeout age lifetime
    required enabled disabled header param parameter attribute attr column input form view template class encoder
    encoding encryption algorithm method mode format provider manager store storage env var variable command cmd prefix
    suffix count limit strength authentication version source selector description chars characters mismatch incorrect
    stdin callback location property option flag helper backend rounds iterations days seconds scheme button icon"""
)
_ABOUT = word_set(
    """is has use uses show hide toggle forgot forgotten reset change enter retype invalid incorrect wrong missing
    require requires allow enable need needs ask prompt label labels lbl error errors err msg message messages hint
    placeholder title btn button icon field column col param attr header route url page view type existing no get
    generate validate"""
)
_KINDS_OF_PASS = word_set(
    "first second last next render single multi compiler optimization low high by proxy fastcgi uwsgi grpc"
)


def words_of(name: str) -> list[str]:
    return [word.lower() for word in _WORDS.findall(name)]


@lru_cache(maxsize=4096)
def evidence_of(name: str) -> Evidence:
    if "MASKED_SECRET_" in name:
        return Evidence.NONE
    words = words_of(name)
    for index in reversed(range(len(words))):
        if evidence := _of_word(words[index], words[index - 1] if index else ""):
            after = words[index + 1 :]
            if after and after[0] == "for":
                return evidence
            if _DESCRIPTIONS.intersection(after):
                return Evidence.NONE
            is_about = _ABOUT.intersection(words[max(0, index - 2) : index]) or words[0] in ("label", "labels")
            is_qualified = all(word in _QUALIFIERS or len(word) <= 2 for word in after)
            return evidence if is_qualified and not is_about else Evidence.WEAK
    return Evidence.NONE


def _of_word(word: str, before: str) -> Evidence:
    if word == "pass" and before in _KINDS_OF_PASS:
        return Evidence.NONE
    if _PASSWORD.fullmatch(word) or _KEY.fullmatch(word) or _KEY.fullmatch(before + word):
        return Evidence.STRONG
    if word.endswith(("apikey", "secretkey", "authtoken")):
        return Evidence.STRONG
    return Evidence.SETTING if word in ("token", "credential", "credentials") else Evidence.NONE
