from django.apps import AppConfig


class TrainingConfig(AppConfig):
    name = "apps.training"

    def ready(self) -> None:
        from apps.datasets import extensions

        extensions.overview_notices.append("training/_dataset_notice.html")
        extensions.tile_tags["training/_dataset_tag.html"] = "deployment__run"
