import hashlib
from typing import Any, ClassVar

from django.contrib.auth import models as auth
from django.db import models


class Role(models.TextChoices):
    OWNER = "owner"
    ANALYST = "analyst"
    ADMIN = "admin"


class UserManager(auth.UserManager["User"]):
    def visible_to(self, user: "User") -> models.QuerySet["User"]:
        """Select the user's own account, or for an admin every one."""
        return (self.all() if user.is_admin else self.filter(pk=user.pk)).order_by("username")

    def create_superuser(self, *args: Any, **fields: Any) -> "User":
        return super().create_superuser(*args, **fields | {"role": Role.ADMIN})


class User(auth.AbstractUser):
    """Someone who signs in. The people in a data set are not users."""

    role = models.CharField(max_length=10, choices=Role, default=Role.OWNER)

    objects: ClassVar[UserManager] = UserManager()

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.is_staff = self.is_superuser = self.is_admin  # the role alone decides who may use Django's admin
        super().save(*args, **kwargs)

    @property
    def is_admin(self) -> bool:
        return self.role == Role.ADMIN

    @property
    def is_analyst(self) -> bool:
        """Whether the user works for the operator, and so sees the data. Admins may do all that analysts may."""
        return self.role in (Role.ANALYST, Role.ADMIN)


class TokenQuerySet(models.QuerySet["Token"]):
    def visible_to(self, user: User) -> "TokenQuerySet":
        """Keep the user's own tokens. Not even an admin sees another's."""
        return self.filter(user=user)


class Token(models.Model):
    """A key to the API. Only its hash is kept."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)
    used_on = models.DateField(null=True, editable=False)

    objects = TokenQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.name

    @staticmethod
    def digest_of(secret: str) -> str:
        """Hash a secret for storing. A fast hash is enough: the secret is 256 random bits."""
        return hashlib.sha256(secret.encode()).hexdigest()
