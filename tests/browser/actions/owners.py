"""Requests for venues, campaigns, the till and the offer pages."""

from apps.campaigns import till
from apps.campaigns.launch import fingerprint
from apps.venues.models import Claim
from tests.browser.actions.base import Action, account, button, form_for, logged, pending_claim, posts_to
from tests.campaigns import launched, planned
from tests.towns import busiest


@posts_to("venues:ask")
def ask_for_venue(world):
    user, page = account(world), f"/directory/{world.dataset}/"
    ask = f'button[value="{busiest(world.dataset)[0].external_id}"]'
    return Action(user, page, ask, user.claims.count, "waiting for an admin")


@posts_to("venues:pin")
def drop_pin(world):
    user, typed = account(world), {"name": "Corner Café", "lat": "39.74", "lon": "-104.99", "note": "Opens in May"}
    page = f"/directory/{world.dataset}/pin/"
    return Action(user, page, button("Ask for approval"), user.claims.count, "waiting for an admin", typed=typed)


@posts_to("venues:withdraw")
def withdraw_request(world):
    claim = pending_claim(world)

    def withdrawn():
        return int(not Claim.objects.filter(pk=claim.pk).exists())

    return Action(claim.owner, "/", button("Withdraw"), withdrawn, "Start with your venue")


@posts_to("venues:decide")
def approve_request(world):
    approve = f"{form_for(f'/requests/{pending_claim(world).pk}/decide/')} {button('Approve')}"
    return Action(world.admin, "/requests/", approve, logged("ownership", world.admin), "is approved", "[Aa]pproved")


@posts_to("venues:decide")
def decline_request(world):
    decline = f"{form_for(f'/requests/{pending_claim(world).pk}/decide/')} {button('Decline')}"
    return Action(world.admin, "/requests/", decline, logged("ownership", world.admin), "is declined", "[Dd]eclined")


@posts_to("campaigns:launch")
def launch(world):
    page = f"/venues/{world.venue.pk}/launch/?k=4&plan={fingerprint(planned(world, k=4))}"
    effects, typed = logged("campaign", world.owner), {"offer": "A bun", "cap": "7"}
    return Action(world.owner, page, button("Launch"), effects, "A bun", "Already launched.*See the campaign", typed)


@posts_to("campaigns:end")
def end_campaign(world):
    page = launched(world).get_absolute_url()
    return Action(world.owner, page, button("End it now"), logged("campaign", world.owner), "has ended")


@posts_to("campaigns:till")
def redeem(world):
    campaign = launched(world)
    used, typed = campaign.codes.exclude(redeemed_at=None).count, {"code": str(campaign.codes.first())}
    return Action(world.owner, "/redeem/", button("Redeem"), used, r"Redeemed\s+A free bun", "already redeemed", typed)


@posts_to("campaigns:till")
def undo_redemption(world):
    code = till.redeem(code=launched(world).codes.first(), user=world.owner)
    undo = f'button[aria-label="Undo {code}"]'
    return Action(
        world.owner,
        "/redeem/",
        undo,
        logged("campaign", world.owner),
        "not done again",
        "undone already.*can be used again",
    )


@posts_to("campaigns:shared")
def take_friends_code(world):
    campaign = launched(world)
    taken = campaign.codes.filter(for_friend=True).count
    return Action(None, campaign.invitations.first().share_url, button("Get my code"), taken, "Show this at the till")


@posts_to("campaigns:personal-offer")
def stop_own_offers(world):
    page, effects = launched(world).codes.first().personal_url, logged("opt-out", "The person themselves")
    return Action(None, page, button("Never choose me again"), effects, "You have opted out")
