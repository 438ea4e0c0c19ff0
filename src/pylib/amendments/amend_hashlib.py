"""`hashlib` looks for these only in OpenSSL."""

__all__: tuple[str, ...] = ()

# Inserted at the end.

from _tenure_keys import pbkdf2_hmac, scrypt  # noqa: E402, F401

__all__ += ("pbkdf2_hmac",)
