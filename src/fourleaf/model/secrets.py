"""Where secret values come from: the environment, or text encrypted with a master password."""

from __future__ import annotations

import base64
import hashlib
import json
import os
import re
from functools import lru_cache
from urllib.parse import quote, quote_plus

from fourleaf.errors import FourleafError, require_extra

MASTER_PASSWORD = "FOURLEAF_MASTER_PASSWORD"
_ENCRYPTED = "fourleaf1#"  # the digit is the version of the format
_SALT, _NONCE = 16, 12
SECRET = re.compile(r"\$\{secret:([^${}]+)\}|(?:enc#)+[A-Za-z0-9+/=]{16,}|fourleaf1#[\w=-]{40,}")


def variable_for(name: str) -> str:
    return "FOURLEAF_SECRET_" + re.sub(r"[^A-Za-z0-9]", "_", name).upper()


def reveal(secret: re.Match[str], parameter: str | None) -> str:
    """The value for a match of SECRET, which stands in the value of `parameter` or in an attribute."""
    if secret[0].startswith(_ENCRYPTED):
        return _decrypt(secret[0])
    if secret[1]:
        variable, what = variable_for(secret[1]), f"the secret {secret[1]} is missing"
    else:
        variable = variable_for(parameter or hashlib.sha256(secret[0].encode()).hexdigest()[:8])
        what = f"{f'parameter {parameter}' if parameter else 'a value'} is encrypted with Clover's master password"
    if variable not in os.environ:
        raise FourleafError(f"{what}: give it in the environment variable {variable}")
    return os.environ[variable]


@lru_cache(maxsize=1024)
def spellings(secret: str) -> frozenset[str]:
    """A secret as it is, and as a URL, JSON, XML or a quotation in a message would hold it."""
    import html

    data = secret.encode(errors="replace")
    marked_up = html.escape(secret)
    return frozenset(
        (
            *(secret, quote_plus(data), quote(data, safe="")),
            *(json.dumps(secret)[1:-1], json.dumps(secret, ensure_ascii=False)[1:-1]),
            *(html.escape(secret, quote=False), marked_up, marked_up.replace("&#x27;", "&apos;")),
            secret.replace("&", "&amp;").replace("<", "&lt;"),
            *(repr(secret)[1:-1], repr(f'{secret}"')[1:-2]),
        )
    ) - {""}


def encrypt(value: str) -> str:
    """AES-GCM under a key that scrypt derives from the master password."""
    require_extra("cryptography", "secrets")
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    salt, nonce = os.urandom(_SALT), os.urandom(_NONCE)
    sealed = AESGCM(_key(_master_password(), salt)).encrypt(nonce, value.encode(), None)
    return _ENCRYPTED + base64.urlsafe_b64encode(salt + nonce + sealed).decode()


def _decrypt(text: str) -> str:
    require_extra("cryptography", "secrets")
    from cryptography.exceptions import InvalidTag
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    try:
        raw = base64.urlsafe_b64decode(text.removeprefix(_ENCRYPTED))
        salt, nonce, sealed = raw[:_SALT], raw[_SALT : _SALT + _NONCE], raw[_SALT + _NONCE :]
        return AESGCM(_key(_master_password(), salt)).decrypt(nonce, sealed, None).decode()
    except (InvalidTag, ValueError):
        raise FourleafError(f"an encrypted value is damaged, or {MASTER_PASSWORD} is not its password") from None


def _master_password() -> str:
    if not (password := os.environ.get(MASTER_PASSWORD)):
        raise FourleafError(f"encrypted values need a master password in the environment variable {MASTER_PASSWORD}")
    return password


@lru_cache(maxsize=64)
def _key(password: str, salt: bytes) -> bytes:
    return hashlib.scrypt(password.encode(), salt=salt, n=1 << 15, r=8, p=1, maxmem=1 << 26, dklen=32)
