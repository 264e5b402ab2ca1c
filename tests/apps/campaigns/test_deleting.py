from types import SimpleNamespace

import pytest

from apps.campaigns.services import end
from apps.datasets.models import Dataset
from apps.venues.ownership import owned_by
from tests.campaigns import launched

pytestmark = pytest.mark.quick


def test_a_data_set_stays_until_its_campaigns_have_ended(village, cast, api, visit):
    campaign = launched(SimpleNamespace(owner=cast.owner, venue=owned_by(cast.owner).get(dataset=village)))
    page, route = f"/datasets/{village}/delete/", f"/api/v1/datasets/{village}/"
    assert campaign.get_absolute_url() in visit(cast.analyst).get(page).text
    assert "“A free bun”" in api(cast.analyst).delete(route).json()["detail"]
    assert Dataset.objects.filter(pk=village.pk).exists()
    end(campaign=campaign, user=cast.admin)
    assert "for good" in visit(cast.analyst).get(page).text
    assert api(cast.analyst).delete(route).status_code == 204
