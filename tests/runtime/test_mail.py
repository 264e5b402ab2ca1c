import pytest

from locpromo.errors import Refusal
from locpromo.runtime.mail import settings_for


@pytest.mark.parametrize(
    ("address", "port", "security"),
    [
        ("smtps://u:p@mail.example.com", 465, "TLS"),
        ("smtps://u:p@mail.example.com:465", 465, "TLS"),
        ("smtps://u:p@mail.example.com:587", 587, "STARTTLS"),
        ("smtp+ssl://u:p@mail.example.com:9465", 9465, "TLS"),
        ("smtp+tls://u:p@mail.example.com", 587, "STARTTLS"),
        ("smtp+tls://u:p@mail.example.com:465", 465, "TLS"),
        ("submission://u:p@mail.example.com", 587, "STARTTLS"),
        ("smtp://u:p@mail.example.com:465", 465, "TLS"),
        ("smtp://u:p@mail.example.com/?ssl=True", 465, "TLS"),
        ("smtp://localhost:2525?EMAIL_USE_TLS=1", 2525, "STARTTLS"),
        ("smtp://u:p@mail.example.com", 25, "STARTTLS"),
        ("smtp://u:p@mail.example.com?tls=false", 25, None),
        ("smtp://mail.example.com", 25, None),
        ("smtp://u:p@localhost:1025", 1025, None),
    ],
)
def test_each_usual_spelling_gets_its_port_and_its_kind_of_tls(address, port, security):
    settings = settings_for(address)
    assert settings["EMAIL_PORT"] == port
    assert (settings["EMAIL_USE_SSL"], settings["EMAIL_USE_TLS"]) == (security == "TLS", security == "STARTTLS")


@pytest.mark.parametrize("address", ["mail.example.com", "https://example.com", "smtp://", "smtp://u:12/secret@host"])
def test_an_unreadable_address_is_refused_and_not_quoted(address):
    with pytest.raises(Refusal, match="Cannot read EMAIL_URL") as refusal:
        settings_for(address)
    assert "secret" not in str(refusal.value)
