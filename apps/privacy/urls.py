from django.urls import path

from apps.privacy import api, views

app_name = "privacy"
urlpatterns = [
    path("people/<int:person>/opt-out/", views.opt_out, name="opt-out"),
    path("people/<int:person>/erase/", views.erase, name="erase"),
    path("datasets/<str:dataset>/opt-out/", views.opt_out_by_id, name="opt-out-by-id"),
    path("datasets/<str:dataset>/erase/", views.erase_by_id, name="erase-by-id"),
    path("datasets/<str:dataset>/same-people/", views.same_people, name="same-people"),
]
api_patterns = [
    path("datasets/<str:dataset>/opt-outs/", api.OptOutView.as_view(), name="opt-outs"),
    path("datasets/<str:dataset>/erasures/", api.ErasureView.as_view(), name="erasures"),
]
