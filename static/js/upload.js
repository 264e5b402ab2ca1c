// Lists the chosen files, and shows how far sending them has got.

import { submission } from "./forms.js";
import { clearProblems, problemIn, showProblem } from "./problems.js";

const CUT_OFF = { detail: "The upload was cut off. Check your connection, and try again." };
const size = (bytes) => (bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`);

export default function start(form) {
  const { files: input, send } = form.elements;
  const [zone, list, bar] = [".dropzone", "#chosen", "progress"].map((selector) => form.querySelector(selector));
  for (const event of ["dragenter", "dragleave", "drop"]) {
    input.addEventListener(event, () => zone.classList.toggle("is-over", event === "dragenter"));
  }

  input.addEventListener("change", () => {
    const files = [...input.files];
    const item = (file) => Object.assign(document.createElement("li"), { textContent: `${file.name} (${size(file.size)})` });
    list.replaceChildren(...files.map(item));
    const huge = files.find((file) => file.size > Number(form.dataset.limit));
    input.setCustomValidity(huge ? `${huge.name} is over the size limit.` : files.length > 3 ? "Choose up to three files." : "");
    clearProblems(form);
    if (input.validity.customError) showProblem(form, { fields: { files: input.validationMessage } });
  });

  function showSending(sending) {
    bar.hidden = !sending;
    send.disabled = sending;
  }

  addEventListener("pageshow", ({ persisted }) => persisted && showSending(false));

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const { headers, body } = submission(form);
    const request = new XMLHttpRequest(); // fetch cannot report an upload's progress
    request.open("POST", form.action);
    for (const [name, value] of Object.entries(headers)) request.setRequestHeader(name, value);
    request.upload.onprogress = ({ loaded, total }) => (bar.value = loaded / total);
    request.onloadend = () => {
      const next = request.getResponseHeader("X-Redirect");
      if (next) return location.assign(next);
      showProblem(form, request.status ? problemIn(request.status, request.responseText) : CUT_OFF);
      showSending(false);
    };
    clearProblems(form);
    request.send(body);
    showSending(true);
  });
}
