// What every htmx request does: an error replaces nothing, a poll outlives it, and a late reply keeps what was typed.

import { UNREACHABLE, clearProblems, notice, problemIn, showProblem, toast } from "./problems.js";

const POLL_TIMEOUT_MS = 15_000;
const RETRY_MS = 3000;
const edits = new Map(); // by the field's id

const triggerOf = (element) => element.getAttribute("hx-trigger") ?? "";
const isPoll = (element) => /^(every|load)\b/.test(triggerOf(element));
const formOf = (element) => element.closest("form");

// A poll's content stays, marked as out of date, under the reason.
function markStale(element, problem) {
  const shown = notice({ ...problem, detail: `What is below may be out of date. ${problem.detail}` });
  shown.classList.add("stale-notice");
  shown.querySelector(".btn-close").remove();
  const earlier = element.previousElementSibling;
  if (!earlier?.matches(".stale-notice")) element.before(shown);
  else if (earlier.textContent !== shown.textContent) earlier.replaceWith(shown);
  element.dataset.stale = "";
}

function fail({ sourceElement: element, target, request }, problem) {
  if (!isPoll(element)) {
    showProblem(formOf(element), problem);
    element.dispatchEvent(new Event("fragment:failed", { bubbles: true }));
    return;
  }
  markStale(element, problem);
  if (triggerOf(element).startsWith("load")) {
    setTimeout(() => element.isConnected && htmx.ajax(request.method, request.action, { source: element, target }), RETRY_MS);
  }
}

document.addEventListener("htmx:config:request", ({ detail: { ctx } }) => {
  ctx.sentAt = performance.now();
  if (isPoll(ctx.sourceElement)) ctx.request.timeout = POLL_TIMEOUT_MS;
  if (ctx.request.method !== "GET") return;
  // Blank fields would only clutter the address.
  const filled = [...ctx.request.body].filter(([, value]) => value !== "");
  for (const name of new Set(ctx.request.body.keys())) ctx.request.body.delete(name);
  for (const [name, value] of filled) ctx.request.body.append(name, value);
});

document.addEventListener("htmx:error", ({ detail: { ctx } }) => ctx?.request && fail(ctx, UNREACHABLE));

document.addEventListener("htmx:after:request", (event) => {
  const { ctx } = event.detail;
  const element = ctx.sourceElement;
  if (ctx.response.status >= 400) {
    event.preventDefault();
    fail(ctx, problemIn(ctx.response.status, ctx.text));
  } else if (isPoll(element)) {
    if (element.previousElementSibling?.matches(".stale-notice")) element.previousElementSibling.remove();
    delete element.dataset.stale;
  } else {
    if (formOf(element)) clearProblems(formOf(element));
    toast(null);
  }
});

document.addEventListener("input", ({ target: { id, value, checked } }) => {
  if (id) edits.set(id, { at: performance.now(), value, checked });
});

let latestSentAt = Infinity;
document.addEventListener("htmx:before:swap", ({ detail: { ctx } }) => (latestSentAt = ctx.sentAt));
document.addEventListener("htmx:before:settle", ({ target }) => {
  for (const [id, { at, value, checked }] of edits) {
    const field = document.getElementById(id);
    if (at < latestSentAt || !target.contains(field) || field.type === "file") continue;
    if (field.value !== value) field.value = value;
    if (checked !== undefined) field.checked = checked;
  }
});

// A link in a part that is being replaced would lead to what the user has just changed, so it waits for its successor.
let awaited = null;
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href]");
  const part = link?.closest(".htmx-request[id]");
  if (!part || isPoll(part) || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  awaited = { link, part };
});
document.addEventListener("fragment:failed", () => (awaited = null));
document.addEventListener("htmx:after:swap", () => {
  if (!awaited) return;
  const { link, part } = awaited;
  const successor = [...part.querySelectorAll("a[href]")].find((each) => each.pathname === link.pathname);
  if (successor) location.assign(successor.href);
  awaited = null;
});
