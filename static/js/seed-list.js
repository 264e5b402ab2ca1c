// Keeps the user's place in the list of seeds while a pin or an exclusion makes a new plan.

const rowsOf = (plan) => [...plan.querySelectorAll(".seed")];

export function keepPlace(plan) {
  let toggled = null, place = null;

  plan.addEventListener("change", ({ target }) => {
    const row = target.closest(".seed");
    toggled = row && { name: row.dataset.name, field: target.name, index: rowsOf(plan).indexOf(row) };
  });

  document.addEventListener("htmx:before:swap", () => {
    const row = rowsOf(plan).find((each) => each.dataset.name === toggled?.name);
    if (row) place = { top: row.getBoundingClientRect().top, scrollTop: row.parentElement.scrollTop };
  });

  // The same person's row, or the one that took their place, goes back under the pointer and gets the focus.
  document.addEventListener("htmx:after:swap", () => {
    const rows = rowsOf(plan);
    if (!toggled || !place || !rows.length) return;
    const row = rows.find((each) => each.dataset.name === toggled.name) ?? rows[Math.min(toggled.index, rows.length - 1)];
    const offset = () => row.getBoundingClientRect().top - place.top;
    const list = row.parentElement;
    list.scrollTop = place.scrollTop;
    list.scrollTop += offset();
    if (list.scrollHeight <= list.clientHeight) scrollBy({ top: offset(), behavior: "instant" });
    row.querySelector(`[name=${toggled.field}]`).focus({ preventScroll: true });
    row.scrollIntoView({ block: "nearest", behavior: "instant" });
    if (row.dataset.name === toggled.name) row.classList.add("just-changed");
    toggled = place = null;
  });

  // The plan is as it was, so its ticks must be too.
  document.addEventListener("fragment:failed", () => {
    for (const box of plan.querySelectorAll("[type=checkbox]")) box.checked = box.defaultChecked;
    toggled = place = null;
  });
}
