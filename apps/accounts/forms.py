from typing import Any

from django import forms

from apps.accounts.models import Role, User
from apps.accounts.services import Access


class InvitationForm(forms.ModelForm):
    """A new account."""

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
    """The name of a new API token, which must differ from the user's others."""

    name = forms.CharField(label="What will use it?", max_length=100)

    def __init__(self, user: User, *args: Any) -> None:
        super().__init__(*args)
        self.user = user

    def clean_name(self) -> str:
        if self.user.tokens.filter(name=self.cleaned_data["name"]).exists():
            raise forms.ValidationError("You have a token of that name already. Revoke it, or choose another name.")
        return self.cleaned_data["name"]
