"""A generated city, trained, with an account for each role. Each step is skipped if it was done before."""

from django.utils import timezone

from apps.accounts.models import Role
from apps.datasets.models import Dataset, Venue
from apps.datasets.services import add_tables
from apps.jobs.services import run_here
from apps.lab.jobs import start_evaluation
from apps.training.services import start_training
from apps.venues import claims
from apps.venues.ownership import owned_by
from locpromo.demo import generate
from locpromo.demo.campaigns import add_demo_campaigns
from locpromo.demo.state import NAME, accounts
from locpromo.engine import catalogue
from locpromo.engine.evaluation.study import Study
from locpromo.errors import Refusal
from locpromo.progress import Progress, silent, sub_progress

OWNED_KINDS = ["Café", "Bar"]


def prepare(progress: Progress = silent) -> None:
    """Generate and train the demo city, and give its owner venues and campaigns."""
    dataset = Dataset.objects.filter(name=NAME).first()
    if dataset is None:
        progress(0, "Generating the demo city")
        tables = generate(end=timezone.now())
        dataset, _ = add_tables(name=NAME, tables=tables, generated=True, progress=sub_progress(progress, 0.05, 0.15))
    elif not dataset.generated:
        raise Refusal(
            f"You have a data set of your own named {NAME}. Start without --demo, or use another LOCPROMO_HOME."
        )
    if not hasattr(dataset, "deployment"):
        run_here(start_training(dataset=dataset, user=None, foreground=True), sub_progress(progress, 0.15, 1))

    owner = accounts()[Role.OWNER]
    if not dataset.claims.exists():
        for kind in OWNED_KINDS:
            venues = Venue.objects.filter(dataset=dataset, categories__contains=[kind]).order_by("-visitor_count", "id")
            if venue := venues.exclude(pk__in=owned_by(owner)).first():
                claims.decide(claim=claims.ask_for(owner=owner, venue=venue), approve=True)
    if not dataset.campaigns.exists() and (
        cafe := owned_by(owner).filter(dataset=dataset, categories__contains=OWNED_KINDS[:1]).first()
    ):
        progress(1, "Inventing two campaigns")
        add_demo_campaigns(cafe, owner)
    if not dataset.evaluations.exists():
        start_evaluation(dataset=dataset, user=None, study=Study.of(models=catalogue.SERVED, experiments=["backtest"]))
