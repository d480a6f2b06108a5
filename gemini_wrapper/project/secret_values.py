"""Judging a value by its own characters: a reference, a label, a name in code, or something random."""

import re

from gemini_wrapper.project.secret_names import evidence_of, word_set, words_of

PLACEHOLDER = re.compile(r"MASKED_SECRET_[0-9a-f]{6}")

_TEMPLATE = re.compile(
    r"""(?x) \$\{ [A-Za-z_][\w.\[\]'"()-]* (?:[:?|/\ ][^}]*)? \} | \{\{ [-\s]* [$.]?[A-Za-z_].* \}\} | \{%\ .*%\}
      | <%[=\ ].*%> | <\?(?:php|=) | [\#%]\{ [A-Za-z_@][\w.:\[\]'"]+ \} | %\(\w+\)[sdr]
      | \$\( [a-z]{2,}[\w.-]*\  | \\\(\w+\)
      | ^ (?: \$\(.*\) | \$\{.*\} | \$[\d@*] | \$?\$[A-Z_][A-Z0-9_]+ | \$env:\w+ | %[A-Za-z_]\w+% | @[a-z][\w.]+@
            | __[A-Z_]+__ | %[sdrvq] | %env\(.*\)% | <[\w\ .:/'-]+> | \[[A-Za-z\ _-]+\]+ | \?
            | (?: [a-z_-]* \{ (?:\d?|[A-Za-z_][\w.\[\]'"()]*) (?:![rs])? \} [a-z_:-]* )+ | [\w-]+[._]%s
            | [~^]?\d+\.\d+\.\d+ | [*•]+ | [xX]{3,} | \.\.\. | … | -+ | @(?:string|env|Microsoft)[/.].*
            | (?:vault|env|file|secret|ssm|classpath):[\w/.\#-]+ | arn:aws.* | (?:https?|op|file|ref\+\w+)://\S*
            | (?i: (?:change|replace)[-_\ ](?:me|this)[-_\ ][a-z_\ -]+ | your[-_\ ][a-z_\ -]+ ) ) $"""
)
_VARIABLE = re.compile(r"(?:\$[A-Za-z_]\w*(?:(?:\.|->)[a-z]\w*)*)+|.*\$[A-Z]{2,}_[A-Z_]{2,}.*")
_PATH = re.compile(r"(?:~|\.\.?)?(?:/[\w.-]+){2,}/?|[\w./~-]+\.(?:pem|key|crt|p12|json|txt|html|js|py)")
_NO_VALUE = word_set(
    """true false yes no on off null nil none undefined ~ required optional string str text number int integer boolean
    bool object function any bytes hashed redacted unset empty include same-origin"""
)
_RULES = re.compile(r"(?:required|nullable|sometimes)\|.*")
_OUTCOME = re.compile(r"PASS|Pass|(?i:pass(?:ed|ing)|fail(?:ed)?|ok|success|[✓✔✅])")
_SELECTOR = re.compile(r"""(?:#|[a-z]*\.(?=[a-z]+-))[a-z][A-Za-z_-]*|[a-z]*\[[a-z-]+=\\?["']?[A-Za-z_-]+\\?["']?\]""")
_LABEL = re.compile(
    r"""(?ix) (?: passwort | kennwort | mot\ de\ passe | contraseña | senha | wachtwoord | hasło | lösenord | пароль
      | 密码 | 密碼 | パスワード | 비밀번호 ) :? """
)
_SENTENCE = re.compile(r"[^\W\d_][^\W\d_]*(?:[ ,:'’/()-]+\w+)*[ .:?!)*]*")
_SAID_OF_SECRETS = re.compile(
    r"(?i)\b(?:pass(?:word|phrase|wort)s?|token|api key|secret key|required|invalid|must|please|enter|characters)\b"
)
_CODE = re.compile(r"[A-Za-z_$][\w$]*(?:(?:\??\.|->|::)[A-Za-z_$][\w$]*)*")
_TECHNICAL = re.compile(
    r"""(?ix) (?:ed|x|curve)(?:25519|448) | x509 | sha3?[_-]?(?:1|224|256|384|512) | md5 | base(?:16|32|58|64|85) | b64
      | utf-?(?:8|16|32) | pkcs\d+ | pbkdf2 | argon2(?:id)? | secp\d{3}[kr]1
      | (?:aes|rsa|[hrep]s)-?(?:128|192|256|384|512|[24]0\d\d)
      | (?:u?int|float)(?:8|16|32|64) | oauth[12] | chacha20 | poly1305 | ipv[46] | i18n | win32 | fido2"""
)
_CODE_WORDS = word_set(
    """self this os process get getenv arg args argv opt opts options param params config cfg conf settings env form
    data request req row col value val var input field user key hash hashed cred creds credentials result item obj tmp
    str string"""
)
_NAME_OF_A_SECRET = re.compile(r"\w{0,24}(?:Key|Token|Secret|Password|Auth|Credential)s?(?:[A-Z][a-z]{2,}|V?\d)*")
# Spaces, a colour, a number in code, or a regular expression.
_NO_PASSWORD = re.compile(r"\s|^#[0-9a-fA-F]{6}$|^0[bx][0-9a-fA-F]{1,8}$|\(\?[:P]|\\[wds][*+]")
_PLAIN_NAME = re.compile(r"[a-z]{0,19}(?:[_./:-][a-z]*)*+|[A-Z]{0,19}(?:_[A-Z]*)*+")
_WORD = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z][a-z]{2}|[A-Z]{3,}(?![a-z])")
_UNPRONOUNCEABLE = re.compile(r"(?i)^[^aeiouy]+$|[^aeiouy]{5}|^[a-f]+$|q[^ul]|[jvz][^aeiouys]")
_SWITCH = re.compile(r"[A-Za-z](?=[^A-Za-z_./:-])|[^A-Za-z_./:-](?=[A-Za-z])|[a-z](?=[A-Z])")


def is_reference(value: str, *, expands: bool = True) -> bool:
    """Whether the value stands for a secret that is kept elsewhere. Where `$name` does not expand, it is data."""
    if PLACEHOLDER.search(value) or _TEMPLATE.search(value) or (_PATH.fullmatch(value) and not looks_random(value)):
        return True
    return bool(_VARIABLE.fullmatch(value) and (evidence_of(value) or (expands and not looks_random(value[1:]))))


def is_blank(value: str) -> bool:
    return not value.strip() or value.lower() in _NO_VALUE


def is_label(value: str, name: str) -> bool:
    """Whether the value speaks of the secret, as a form's label, a constant's own name or a variable's name does."""
    if _LABEL.fullmatch(value) or _RULES.fullmatch(value) or (name.lower() == "pass" and _OUTCOME.fullmatch(value)):
        return True
    if _SELECTOR.fullmatch(value) and "password" in words_of(value):
        return True
    if " " in value:
        is_said = _SAID_OF_SECRETS.search(value) or value.endswith((".", ":"))
        return bool(not value.islower() and is_said and _SENTENCE.fullmatch(value))
    if not re.fullmatch(r"[A-Za-z_.:-]+", value) or not evidence_of(value):
        return False
    said, own = words_of(value), words_of(name.rpartition(".")[2])
    is_a_variable = value.isupper() and "_" in value and (len(own) == 1 or set(said) >= set(own))
    if is_a_variable or value.rstrip(":") in ("Password", "Passphrase"):
        return True
    return value != name and (said == own or (len(said) > 1 and name.isupper() and own[-len(said) :] == said))


def could_be_code(value: str) -> bool:
    return bool(_CODE.fullmatch(value))


def is_an_expression(value: str) -> bool:
    """Scripts are embedded in settings too, and there `args.password` and `getenv("X")` are still code."""
    found = re.fullmatch(r"([a-z_]\w*(?:\.\w+)*)(\(.*\)|\[.*\])?[,;)]*", value)
    return bool(found and ("." in found[1] or found[2]) and reads_as_a_name(found[1]) and speaks_of_code(found[1]))


def reads_as_a_name(value: str) -> bool:
    """Whether a programmer would choose it, as `args.arg1` or `Ed25519PrivateKey`, but not `Autumn_2031`."""
    if not could_be_code(value) or looks_random(value):
        return False
    plain = _TECHNICAL.sub("", value)
    if re.search(r"\d\d", plain):
        return False
    is_compound = bool(re.search(r"[_.>:]|[a-z][A-Z]", value))
    return not re.search(r"\d", plain) or is_compound or speaks_of_code(value) or len(value) < 6


def speaks_of_code(value: str) -> bool:
    return bool(
        _CODE_WORDS.intersection(words_of(value)) or re.search(r"(?i)^pass$|password|pwd?$|secret|token", value)
    )


def looks_like_a_password(value: str) -> bool:
    """For where the name beside it leaves doubt."""
    if len(value) < 6 or _NO_PASSWORD.search(value) or not re.search("[A-Za-z]", value):
        return False
    if could_be_code(name := re.sub("[-/]", "_", value).rstrip(".:!?").lstrip("+?")):
        return not reads_as_a_name(name)
    return bool(re.search(r"\d", value)) or looks_random(value)


def letters_in_words(value: str) -> int:
    return sum(len(word) for word in _WORD.findall(value) if not _UNPRONOUNCEABLE.search(word))


def looks_random(value: str) -> bool:
    """Names and paths are mostly words. Keys keep switching between cases, digits and symbols."""
    if _PLAIN_NAME.fullmatch(value) or _NAME_OF_A_SECRET.fullmatch(value):
        return False
    value = _TECHNICAL.sub("_", value)
    body = re.sub(r"[-_./:]", "", value)
    if re.fullmatch(r"(?i)(?=.*[a-f])(?=.*\d)[0-9a-f]{16,}", body):
        return True
    if "://" in value or not value.isascii() or sum(map(str.isalpha, body)) * 6 < len(body):
        return False
    switches = len(_SWITCH.findall(value))
    if letters_in_words(value) >= 0.8 * len(body):
        return switches >= max(4, 0.25 * len(body))
    return switches >= 3 or (len(value) >= 20 and value.isalnum())
