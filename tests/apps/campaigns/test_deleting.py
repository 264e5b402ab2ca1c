from types import SimpleNamespace

from apps.campaigns.models import Assignment, Campaign, Code, Invitation
from apps.campaigns.services import end
from apps.datasets import services as datasets
from apps.datasets.models import Dataset
from apps.venues.ownership import owned_by
from locpromo.demo.campaigns import add_demo_campaigns
from tests.campaigns import launched


def test_a_data_set_stays_until_its_campaigns_have_ended(village, cast, api, visit):
    campaign = launched(SimpleNamespace(owner=cast.owner, venue=owned_by(cast.owner).get(dataset=village)))
    page, route = f"/datasets/{village}/delete/", f"/api/v1/datasets/{village}/"
    assert campaign.get_absolute_url() in visit(cast.analyst).get(page).text
    assert "“A free bun”" in api(cast.analyst).delete(route).json()["detail"]
    assert Dataset.objects.filter(pk=village.pk).exists()
    end(campaign=campaign, user=cast.admin)
    assert "for good" in visit(cast.analyst).get(page).text
    assert api(cast.analyst).delete(route).status_code == 204


def test_the_demo_gets_two_campaigns_once_and_they_go_with_their_data_set(village, cast):
    shop = SimpleNamespace(owner=cast.owner, venue=owned_by(cast.owner).get(dataset=village))
    for _ in range(2):
        add_demo_campaigns(shop.venue, shop.owner)
    running, done = Campaign.objects.filter(venue=shop.venue).with_counts()
    assert (running.stage, done.stage, running.generated, done.generated) == ("running", "finished", True, True)
    assert done.measurement
    assert done.redeemed
    real = launched(shop, k=30, hold_back=True)
    end(campaign=real, user=cast.admin)
    ours = [running.pk, done.pk, real.pk]
    datasets.delete(Dataset.objects.get(pk=village.pk), None)
    assert not any(model.objects.filter(campaign__in=ours).exists() for model in (Assignment, Code, Invitation))
