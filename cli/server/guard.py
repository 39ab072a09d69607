"""What is refused before a route sees it: a wrong key, another site's page, too large a body."""

import hmac
import re

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mlx_engines.cli.server.errors import ApiError
from mlx_engines.cli.server.service import Limits, Policy

LOCAL_PAGE = r"https?://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?"
VOICES = "/v1/audio/voices"
_UPLOADS = ("/v1/audio/transcriptions", "/v1/audio/translations", VOICES, "/generate")


class Guard:
    def __init__(self, app: ASGIApp, api_key: str | None, limits: Limits, policy: Policy) -> None:
        self._app, self._api_key, self._limits, self._policy = app, api_key, limits, policy

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)
        limit = self._limits.upload_bytes if scope["path"] in _UPLOADS else self._limits.json_bytes
        too_large = ApiError(413, f"the request is over {limit} bytes; send less at once", code="request_too_large")
        is_too_large = int(headers.get("content-length", 0)) > limit
        refusal = self._refusal(scope, headers) or (too_large if is_too_large else None)
        if refusal and scope["type"] == "websocket":
            return await send({"type": "websocket.close"})
        if refusal:
            return await refusal.response()(scope, receive, send)
        received = 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise too_large
            return message

        return await self._app(scope, counted, send)

    def _refusal(self, scope: Scope, headers: Headers) -> ApiError | None:
        changes_voices = scope["path"].startswith(VOICES) and scope.get("method") not in ("GET", "HEAD")
        origin = headers.get("origin")
        if self._api_key is not None:
            scheme, _, token = headers.get("authorization", "").partition(" ")
            has_key = scheme.lower() == "bearer" and hmac.compare_digest(
                token.encode("latin-1"), self._api_key.encode()
            )
            if not has_key and scope["path"] != "/health":
                return ApiError(401, "the API key is missing or wrong", code="invalid_api_key")
        elif origin is not None and origin not in self._policy.origins:
            # Without a key, any page that the user visits could otherwise speak in their saved voices.
            if not re.fullmatch(LOCAL_PAGE, origin):
                return ApiError(403, "for pages of other sites, start the server with --allow-origin or --api-key")
            if changes_voices:
                return ApiError(403, "for a page to change voices, start the server with --allow-origin or --api-key")
        if changes_voices and not self._policy.manages_voices:
            return ApiError(403, "saved voices cannot be changed here; start the server with --manage-voices")
        return None
