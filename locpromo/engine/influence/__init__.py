"""How likely a friend is to follow a seed to a venue.

To add a model, copy `controls.py`, which has the two smallest:

1. Write an `Affinity`, a function that gives each edge a tie, or both, and hand them to `fit_factored`. It does the
   calibration, the scoring and the reasons. Only a model that is no such product subclasses `InfluenceModel`.
2. Add a `Recipe` to `INFLUENCE_MODELS` below. The lab, the API and `locpromo evaluate` then offer it.
3. Run `pytest tests/engine/influence/test_contract.py -k NAME`, which tries every model in the registry.
"""

from dataclasses import replace
from functools import partial

from locpromo.engine.fitting import Parameter, Recipe
from locpromo.engine.influence.controls import fit_friend_count, fit_recent_activity
from locpromo.engine.influence.dmm import fit_dmm
from locpromo.engine.influence.factored import fit_factored
from locpromo.engine.influence.gmm import fit_gmm
from locpromo.engine.influence.learned import LEAVES, TREES, fit_learned
from locpromo.engine.influence.locate import fit_locate
from locpromo.engine.influence.model import InfluenceModel
from locpromo.engine.influence.simple import ALPHA, fit_simple
from locpromo.engine.influence.sites import Site
from locpromo.engine.influence.topics import TOPICS, category_profile

__all__ = ["DEFAULT_INFLUENCE", "INFLUENCE_MODELS", "InfluenceModel", "Site", "category_profile"]

_NEIGHBOURS = Parameter("neighbours", "Kernel neighbours (k)", None, 2, 10)
_TOPICS = Parameter("topics", "Category topics", TOPICS, 2, 200)
_ALPHA = Parameter("alpha", "Weight of location (α)", None, 0.0, 1.0)
_TREES = Parameter("trees", "Trees", TREES, 10, 1000)
_LEAVES = Parameter("leaves", "Leaves of each tree", LEAVES, 2, 128)


def _part_of_locate(terms: str, summary: str, *parameters: Parameter) -> Recipe[InfluenceModel]:
    return Recipe(f"{terms} alone", summary, partial(fit_locate, terms=terms), parameters)


INFLUENCE_MODELS: dict[str, Recipe[InfluenceModel]] = {
    "learned": Recipe(
        "Learned",
        "Boosted trees on LoCaTe's terms, friends' shared outings, recent activity and the venue's trend.",
        fit_learned,
        (_TREES, _LEAVES),
        served=True,
    ),
    "locate": Recipe(
        "LoCaTe",
        "Where the friend goes, what they like, and how closely they have followed the seed.",
        fit_locate,
        (_NEIGHBOURS, _TOPICS, _ALPHA),
        served=True,
    ),
    "locate-lo": _part_of_locate("Lo", "LoCaTe's location affinity.", _NEIGHBOURS),
    "locate-ca": _part_of_locate("Ca", "LoCaTe's category affinity.", _TOPICS),
    "locate-te": _part_of_locate("Te", "LoCaTe's temporal correlation."),
    "locate-lo-ca": _part_of_locate("Lo+Ca", "LoCaTe without time lags.", _NEIGHBOURS, _TOPICS, _ALPHA),
    "locate-lo-te": _part_of_locate("Lo+Te", "LoCaTe without categories.", _NEIGHBOURS),
    "locate-ca-te": _part_of_locate("Ca+Te", "LoCaTe without locations.", _TOPICS),
    "dmm-basic": Recipe("DMM_Basic", "A power law of the distance from the friend's places.", fit_dmm),
    "dmm-social": Recipe(
        "DMM_Social", "One power law for moves after a friend, and one for the rest.", partial(fit_dmm, social=True)
    ),
    "gmm": Recipe("GMM", "Two Gaussians for each friend, such as home and work.", fit_gmm),
    "simple": Recipe(
        "Simple baseline",
        "The friend's share of check-ins at the venue and in its categories, and the pair's mean lag.",
        fit_simple,
        (replace(_ALPHA, default=ALPHA),),
    ),
    "constant": Recipe("Constant", "A control: the same score for every friend.", fit_factored),
    "friend-count": Recipe("Friend count", "A control: the fewer friends a seed has, the higher.", fit_friend_count),
    "recent-activity": Recipe("Recent activity", "A control: the friend's new places of late.", fit_recent_activity),
}
DEFAULT_INFLUENCE = "learned"
