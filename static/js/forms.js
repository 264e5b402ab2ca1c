// Sends every POST form, so that a double click sends it once, and a failure loses nothing that was typed.

import { UNREACHABLE, clearProblems, hasTypedFields, problemIn, showProblem, toast } from "./problems.js";

const TIMEOUT_MS = 60_000;
const NO_ANSWER = {
  detail: `${UNREACHABLE.detail} If this did get through, sending it again will not do it twice.`,
};
let hasUnsentInput = false;

// What tells the server that a form is sent again. It lasts while the user stays on the page, with the same files.
let formId = Math.random();
addEventListener("pageshow", () => (formId = Math.random()));
document.addEventListener("change", ({ target }) => target.type === "file" && (formId = Math.random()));

/** The headers and the body with which a form is sent. */
export function submission(form, submitter) {
  const body = new FormData(form, submitter);
  const headers = { "X-Form-Script": "1" };
  // The cookie's token is current even after a new sign-in in another tab.
  const cookie = document.cookie.match(/(?:^|; )csrftoken=(\w+)/);
  if (cookie && body.has("csrfmiddlewaretoken")) {
    headers["X-CSRFToken"] = cookie[1];
    body.set("form_id", formId);
    body.delete("csrfmiddlewaretoken");
  }
  return { headers, body };
}

function post(form, submitter) {
  const { headers, body } = submission(form, submitter);
  return fetch(submitter?.getAttribute("formaction") ?? form.getAttribute("action") ?? location.href, {
    method: "POST",
    headers,
    body: form.enctype === "multipart/form-data" ? body : new URLSearchParams(body),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
}

/** Puts another page's content in place of this one's, and returns whether it had any. */
function replaceMain(html) {
  const main = new DOMParser().parseFromString(html, "text/html").querySelector("main");
  if (!main) return false;
  document.querySelector("main").replaceWith(main);
  formId = Math.random();
  htmx.process(main);
  document.dispatchEvent(new Event("content:replaced"));
  main.querySelector("[role=alert]:not([hidden])")?.scrollIntoView({ block: "nearest" });
  main.querySelector(".is-invalid, [autofocus]")?.focus();
  return true;
}

// A button is mostly refused because its page is out of date.
async function refresh() {
  const reply = await fetch(location.href).catch(() => null);
  if (reply?.ok && !reply.redirected) replaceMain(await reply.text());
}

/** Resolves to whether the browser is on its way to another page. */
async function send(form, submitter) {
  let reply, text;
  try {
    reply = await post(form, submitter);
    text = await reply.text();
  } catch {
    showProblem(form, NO_ANSWER);
    return false;
  }
  if (reply.headers.has("X-Redirect")) {
    location.assign(reply.headers.get("X-Redirect"));
    return true;
  }
  if (reply.status < 500 && replaceMain(text)) return false; // the form again, with its errors
  const [problem, isButton] = [problemIn(reply.status, text), !hasTypedFields(form)];
  if (isButton && !hasUnsentInput && [400, 404, 409].includes(reply.status)) await refresh();
  showProblem(form, problem);
  return false;
}

document.addEventListener("input", ({ target }) => (hasUnsentInput ||= target.form?.method === "post"));

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.getAttribute("method") !== "post") return;
  event.preventDefault();
  // On the body, since a poll may replace the form meanwhile.
  if (document.body.dataset.sending) return;
  document.body.dataset.sending = "yes";
  clearProblems(form);
  toast(null);
  if (!(await send(form, event.submitter))) delete document.body.dataset.sending;
});

// Back may bring a page back exactly as it was left, and a navigation may be given up.
addEventListener("pageshow", () => delete document.body.dataset.sending);
addEventListener("keydown", ({ key }) => key === "Escape" && delete document.body.dataset.sending);
