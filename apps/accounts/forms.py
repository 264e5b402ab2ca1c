from typing import Any

from django import forms
from django.contrib.auth.forms import PasswordResetForm
from django.db.models import QuerySet

from apps.accounts.models import Role, User
from apps.accounts.services import Access


class InvitationForm(forms.ModelForm):
    class Meta:
        model = User
        fields = ("username", "email", "role")
        help_texts = {"username": "", "email": "Optional. The invitation goes there, and so do password resets."}


class AccessForm(forms.Form):
    """An account's row, with the values that the page showed, so that only what the admin touched is changed."""

    role = forms.ChoiceField(choices=Role.choices)
    is_active = forms.BooleanField(required=False)
    shown_role = forms.ChoiceField(choices=Role.choices)
    shown_active = forms.BooleanField(required=False)

    @property
    def shown(self) -> Access:
        return Access(self.cleaned_data["shown_role"], self.cleaned_data["shown_active"])

    @property
    def wanted(self) -> Access:
        return Access(self.cleaned_data["role"], self.cleaned_data["is_active"])


class TokenForm(forms.Form):
    name = forms.CharField(label="What will use it?", max_length=100)

    def __init__(self, user: User, *args: Any) -> None:
        super().__init__(*args)
        self.user = user

    def clean_name(self) -> str:
        if self.user.tokens.filter(name=self.cleaned_data["name"]).exists():
            raise forms.ValidationError("You have a token of that name already. Revoke it, or choose another name.")
        return self.cleaned_data["name"]


class ForgotPasswordForm(PasswordResetForm):
    def get_users(self, email: str) -> QuerySet[User]:
        """Include those with no password yet, whose invitation may have expired."""
        return User.objects.filter(email__iexact=email, is_active=True)
