from typing import Any

from django.dispatch import receiver

from apps.datasets.signals import links_pending


@receiver(links_pending)
def apply_new_links(**kwargs: Any) -> None:
    """Carry out the erasures and opt-outs that a new link has brought."""
    from apps.privacy import services  # it loads the engine, which not every process needs

    services.apply_new_links()
