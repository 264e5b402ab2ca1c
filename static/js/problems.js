// Shows why a request failed, without leaving the page: at the fields, in the form, or at the foot of the window.

export const UNREACHABLE = { detail: "The server cannot be reached. Check your connection, and try again." };
const TYPED_FIELDS = "input:not([type=hidden], [type=checkbox]), textarea";

/** The server's refusal as `{detail, fields, next_step}`, also where a proxy answered in its place. */
export function problemIn(status, text) {
  try {
    return JSON.parse(text);
  } catch {
    return { detail: `The server did not answer properly (error ${status}). Try again in a moment.` };
  }
}

export const hasTypedFields = (form) => Boolean(form?.querySelector(TYPED_FIELDS));

export function clearProblems(root) {
  for (const each of root.querySelectorAll(".problem")) each.remove();
  for (const field of root.querySelectorAll("[data-refused]")) {
    field.classList.remove("is-invalid");
    for (const name of ["data-refused", "aria-invalid", "aria-errormessage"]) field.removeAttribute(name);
  }
}

export function notice({ detail, next_step: step }) {
  const element = document.getElementById("problem-notice").content.firstElementChild.cloneNode(true);
  const [text, link] = [element.querySelector("span"), element.querySelector("a")];
  text.textContent = detail;
  if (step) [link.textContent, link.href] = step;
  else link.remove();
  if (link.pathname === document.body.dataset.signIn) link.target = "_blank"; // so that this page keeps its form
  return element;
}

export function toast(problem) {
  document.getElementById("toast").replaceChildren(...(problem ? [notice(problem)] : []));
}

function markField(field, words) {
  const id = `${field.id || field.name}-problem`;
  const message = Object.assign(document.createElement("div"), { id, role: "alert", textContent: words });
  message.className = "problem invalid-feedback d-block";
  (field.closest(".input-icon, .input-group, .form-check, .field-row") ?? field).after(message);
  field.classList.add("is-invalid");
  for (const [name, value] of [["data-refused", ""], ["aria-invalid", true], ["aria-errormessage", id]]) {
    field.setAttribute(name, value);
  }
  field.closest("details")?.setAttribute("open", "");
  return message;
}

/** Puts each error at its field where the form has them all, and otherwise shows the whole message. */
export function showProblem(form, problem) {
  if (!hasTypedFields(form)) return toast(problem);
  clearProblems(form);
  const errors = Object.entries(problem.fields ?? {}).map(([name, words]) => [form.elements[name], words]);
  if (errors.length && errors.every(([field]) => field instanceof Element && field.type !== "hidden")) {
    errors.map(([field, words]) => markField(field, words))[0].scrollIntoView({ block: "nearest" });
  } else if (form.method === "post") {
    const shown = notice(problem);
    (form.querySelector(".card-body") ?? form).prepend(shown);
    shown.scrollIntoView({ block: "nearest" });
  } else {
    toast(problem); // a form of filters may be far from where the user is looking
  }
}

document.addEventListener("click", ({ target }) => target.closest(".problem .btn-close")?.parentElement.remove());
