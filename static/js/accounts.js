// Each account's row is a form of its own, so sending another form of the page would lose that row's edits.

import { toast } from "./problems.js";

function hasEdits({ elements: { role, shown_role, is_active, shown_active } }) {
  return role.value !== shown_role.value || is_active.checked !== (shown_active.value === "True");
}

export default function start(element) {
  element.addEventListener("submit", (event) => {
    const edited = [...element.querySelectorAll("form[data-account]")].filter(hasEdits);
    const others = edited.filter((row) => row !== event.target);
    if (!others.length) return;
    event.preventDefault();
    const names = others.map((row) => row.dataset.account).join(", ");
    toast({ detail: `Nothing was changed: edits to ${names} are not saved. Save or undo them, one row at a time.` });
  });
}
