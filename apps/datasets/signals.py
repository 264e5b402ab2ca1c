from django.dispatch import Signal

# Sent by `Person` inside the transaction, with `person_keys` and `opted_out`, when people's choice has changed.
opt_out_changed = Signal()

# Sent by `PeopleLink` after a commit, when stored people have inherited erasures or opt-outs through a link.
links_pending = Signal()
