from django.contrib.auth import views as auth
from django.urls import path

from apps.accounts import api, auth_views, management_views, views
from locpromo.web.api import routes

app_name = "accounts"
urlpatterns = [
    path("sign-in/", auth_views.SignIn.as_view(), name="sign-in"),
    path("sign-in/<str:key>/", auth_views.sign_in_by_link, name="link"),
    path("sign-out/", auth.LogoutView.as_view(), name="sign-out"),
    path("account/", views.account, name="account"),
    path("account/tokens/<int:token>/revoke/", views.revoke_token, name="revoke-token"),
    path("password/forgot/", auth_views.forgot_password, name="forgot"),
    path("password/<uidb64>/<token>/", auth_views.SetPassword.as_view(), name="set-password"),
    path("accounts/", management_views.index, name="index"),
    path("audit/", management_views.audit, name="audit"),
    path("accounts/<int:account>/", management_views.change, name="change"),
]
api_patterns = [
    path("audit/", api.AuditView.as_view(), name="audit"),
    *routes("accounts", api.AccountViewSet, "account"),
    *routes("tokens", api.TokenViewSet, "token"),
]
