from django.utils import timezone
from rest_framework import authentication
from rest_framework.exceptions import AuthenticationFailed

from apps.accounts.models import Token, User


class TokenAuthentication(authentication.TokenAuthentication):
    """Authenticates `Authorization: Bearer SECRET`, and notes the day on which the token was used."""

    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[User, Token]:
        token = Token.objects.select_related("user").filter(digest=Token.digest_of(key), user__is_active=True).first()
        if token is None:
            raise AuthenticationFailed("The token is unknown or was revoked.")
        if token.used_on != (today := timezone.localdate()):
            Token.objects.filter(pk=token.pk).update(used_on=today)
        return token.user, token
