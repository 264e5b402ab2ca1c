from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import generics, mixins, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts import services
from apps.accounts.models import Role, Token, User
from apps.accounts.permissions import IsAdmin
from apps.audit.models import Event
from locpromo.web.api import user_of
from locpromo.web.inputs import checked


class AccountSerializer(serializers.ModelSerializer):
    class Meta:
        model = User
        fields = ("id", "username", "email", "role", "is_active", "last_login")
        read_only_fields = ("is_active", "last_login")


class AccessSerializer(serializers.Serializer):
    role = serializers.ChoiceField(Role.choices)
    is_active = serializers.BooleanField()


class InvitationSerializer(serializers.Serializer):
    account = AccountSerializer()
    link = serializers.URLField(help_text="Sets the password, once, within three days.")


class AccountViewSet(viewsets.ReadOnlyModelViewSet):
    """The people who sign in."""

    permission_classes = (IsAdmin,)
    queryset = User.objects.none()
    serializer_class = AccountSerializer
    lookup_url_kwarg = "account"
    lookup_value_converter = "int"

    def get_queryset(self) -> QuerySet:
        return User.objects.visible_to(user_of(self.request))

    @extend_schema(responses={201: InvitationSerializer})
    def create(self, request: Request) -> Response:
        """Add an account, and invite it."""
        asked = {"role": Role.OWNER} | checked(AccountSerializer, request.data)
        return self._invitation(services.add_user(by=user_of(request), **asked), 201)

    @extend_schema(request=AccessSerializer)
    def update(self, request: Request, account: int) -> Response:
        """Change an account's role, or shut it out."""
        user, access = self.get_object(), checked(AccessSerializer, request.data)
        services.change_access(user=user, role=access["role"], active=access["is_active"], by=user_of(request))
        return Response(AccountSerializer(user).data)

    @extend_schema(request=None, responses=InvitationSerializer)
    @action(detail=True, methods=["post"])
    def invite(self, request: Request, account: int) -> Response:
        """Make a new link to set the password."""
        return self._invitation(self.get_object(), 200)

    def _invitation(self, user: User, status: int) -> Response:
        link = services.invite(user=user, by=user_of(self.request))
        return Response(InvitationSerializer({"account": user, "link": link}).data, status)


class TokenSerializer(serializers.ModelSerializer):
    class Meta:
        model = Token
        fields = ("id", "name", "created_at", "used_on")


class TokenViewSet(mixins.ListModelMixin, mixins.DestroyModelMixin, viewsets.GenericViewSet):
    """Your tokens. Make new ones on your account page."""

    permission_classes = (IsAuthenticated,)
    queryset = Token.objects.none()
    serializer_class = TokenSerializer
    lookup_url_kwarg = "token"
    lookup_value_converter = "int"

    def get_queryset(self) -> QuerySet:
        return Token.objects.visible_to(user_of(self.request))

    def perform_destroy(self, instance: Token) -> None:
        services.revoke_token(token=instance, by=user_of(self.request))


class EventSerializer(serializers.ModelSerializer):
    class Meta:
        model = Event
        fields = ("at", "actor", "action", "subject", "detail")


class AuditView(generics.ListAPIView):
    """Who changed access, data, models or schedules, and who exported data, the newest first."""

    permission_classes = (IsAdmin,)
    queryset = Event.objects.none()
    serializer_class = EventSerializer

    def get_queryset(self) -> QuerySet:
        return Event.objects.visible_to(user_of(self.request))
