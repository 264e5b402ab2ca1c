from locpromo.bootstrap import set_up_django

set_up_django()

from apps.operations.webserver.application import WebApplication  # noqa: E402  (it needs Django to be set up)

application = WebApplication()
