"""What can be done to a campaign once it is launched."""

from collections.abc import Iterable

from django.db import transaction
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.utils import timezone

from apps.accounts.models import User
from apps.audit.models import Action, record
from apps.campaigns.codes import new_code, new_link
from apps.campaigns.models import Assignment, Campaign, Invitation, Stage
from apps.datasets.models import KEY_SPAN, Venue


def campaign_for(user: User, key: int) -> Campaign:
    """Get a campaign with its counts, or raise Http404 if the user may not see it."""
    return get_object_or_404(Campaign.objects.visible_to(user).with_counts(), pk=key)


def running_campaigns(venues: Iterable[Venue]) -> QuerySet[Campaign]:
    """Select the venues' campaigns that have not ended, with their counts and venues, in three queries."""
    return Campaign.objects.filter(venue__in=venues, closes_at__gt=timezone.now()).with_counts()


@transaction.atomic
def end(*, campaign: Campaign, user: User) -> None:
    """Stop a campaign's codes at once. Ending it again changes nothing."""
    locked = Campaign.objects.select_for_update().get(pk=campaign.pk)
    if locked.stage == Stage.FINISHED:
        return
    if locked.stage == Stage.SCHEDULED:
        locked.assignments.all().delete()
    campaign.closes_at, campaign.ended_early = timezone.now(), True
    campaign.save(update_fields=["closes_at", "ended_early"])
    record(Action.CAMPAIGN, by=user, subject=campaign.venue, detail=f"Ended campaign {campaign.pk} early.")


@transaction.atomic
def forget_person(person_key: int) -> None:
    """Take an erased person out of every campaign. Totals stay as they are, and so do friends' codes.

    The person's code and link are replaced, since an old export ties them to an id, and so is the time of their visit.
    """
    for invitation in Invitation.objects.filter(person=person_key).select_related("campaign"):
        Campaign.objects.filter(pk=invitation.campaign_id).update(launch_key=None)
        own = invitation.codes.filter(for_friend=False)
        own.update(text=new_code())
        own.exclude(redeemed_at=None).update(redeemed_at=invitation.campaign.opens_at)
        Invitation.objects.filter(pk=invitation.pk).update(person=None, link=new_link())
    circles = Assignment.objects.filter(campaign__dataset=person_key // KEY_SPAN, people__contains=[person_key])
    for circle in circles.select_for_update(of=["self"]):
        circle.seeds = [key for key in circle.seeds if key != person_key]
        circle.people.remove(person_key)
        circle.save(update_fields=["seeds", "people"])
