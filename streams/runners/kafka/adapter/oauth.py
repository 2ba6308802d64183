"""SASL OAUTHBEARER, with tokens from a function of the user's."""

import asyncio
from collections.abc import Callable, Mapping

from aiokafka import errors
from aiokafka.abc import AbstractTokenProvider

TokenHook = Callable[[], str | Mapping[str, str]]
"""Gives a token, or a mapping with the token under "token" and SASL extensions beside it."""

HOOK_SECONDS = 10


class TokenHookError(errors.KafkaConnectionError):  # type: ignore[misc]
    """To aiokafka it is a failed connection, which is tried again. Its text never quotes the hook's."""


class TokenProvider(AbstractTokenProvider):  # type: ignore[misc]
    """Calls the hook for every new connection, and keeps no token."""

    def __init__(self, hook: TokenHook) -> None:
        self._hook = hook
        self._extensions: dict[str, str] = {}

    async def token(self) -> str:
        try:
            async with asyncio.timeout(HOOK_SECONDS):
                given = await asyncio.to_thread(self._hook)
        except Exception as error:
            raise TokenHookError(f"The SASL token hook failed ({type(error).__name__}).") from None
        self._extensions = dict(given) if isinstance(given, Mapping) else {"token": given}
        token = self._extensions.pop("token", None)
        if not isinstance(token, str) or not token.strip():
            raise TokenHookError('The SASL token hook must return a token as text, or a dict with it under "token".')
        return token.strip()

    def extensions(self) -> dict[str, str]:
        return self._extensions
