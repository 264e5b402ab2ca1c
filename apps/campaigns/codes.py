"""Codes that can be read aloud and typed at a till, and the links that carry them."""

import re
import secrets
import unicodedata

from django.conf import settings
from django.utils.crypto import constant_time_compare, salted_hmac

# No two of these look alike. Ten of them make 47 bits.
ALPHABET = "0123456789ACDEFHJKMNPRTVWXY"
LOOK_ALIKES = str.maketrans("OQILZSGBU", "00112568V")
CODE_LENGTH = 10


def new_code() -> str:
    """Draw a code that cannot be guessed."""
    return "".join(secrets.choice(ALPHABET) for _ in range(CODE_LENGTH))


def new_link() -> str:
    """Draw the secret part of a link to share."""
    return secrets.token_hex(12)


def signature_of(code: str, secret: str | None = None) -> str:
    """Compute the 96 bits that make a code's link personal."""
    return salted_hmac("personal link", code, secret, algorithm="sha256").hexdigest()[:24]


def is_signed(code: str, signature: str) -> bool:
    """Check a personal link's signature against the secret key and its fallbacks."""
    secrets_in_use = [settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS]
    return any(constant_time_compare(signature, signature_of(code, secret)) for secret in secrets_in_use)


def normalise_code(typed: str) -> str:
    """Find the code in what was typed. A hand scanner types the whole address, which ends with it."""
    last = re.split("[/=]", unicodedata.normalize("NFKC", typed).strip().rstrip("/"))[-1]
    return re.sub("[^0-9A-Z]", "", last.upper()).translate(LOOK_ALIKES)


def format_code(code: str) -> str:
    """Split a code with a dash, as it is printed."""
    return f"{code[: CODE_LENGTH // 2]}-{code[CODE_LENGTH // 2 :]}"
