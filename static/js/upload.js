// Lists the chosen files, and shows how far sending them has got.

const size = (bytes) => (bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`);

export default function start(form) {
  const { files: input, send } = form.elements;
  const [zone, list, bar, problem] = [".dropzone", "#chosen", "progress", "#problem"].map((s) => form.querySelector(s));
  for (const event of ["dragenter", "dragleave", "drop"]) {
    input.addEventListener(event, () => zone.classList.toggle("is-over", event === "dragenter"));
  }

  function complain(message) {
    problem.hidden = !message;
    problem.querySelector("p").textContent = message;
  }

  input.addEventListener("change", () => {
    const files = [...input.files];
    const item = (file) => Object.assign(document.createElement("li"), { textContent: `${file.name} (${size(file.size)})` });
    list.replaceChildren(...files.map(item));
    const huge = files.find((file) => file.size > Number(form.dataset.limit));
    input.setCustomValidity(huge ? `${huge.name} is over the size limit.` : files.length > 3 ? "Choose up to three files." : "");
    complain(input.validity.customError ? input.validationMessage : "");
  });

  function ready() {
    bar.hidden = true;
    send.disabled = false;
  }

  // The server does a repeat of one attempt only once. Files that are sent again after Back are a new attempt.
  let attempt = Math.random();
  const beginAnew = () => (attempt = Math.random());
  input.addEventListener("change", beginAnew);
  window.addEventListener("pageshow", ({ persisted }) => {
    if (!persisted) return;
    beginAnew();
    ready();
  });

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const request = new XMLHttpRequest(); // fetch cannot report an upload's progress
    request.open("POST", form.action);
    request.responseType = "document";
    request.upload.onprogress = ({ loaded, total }) => (bar.value = loaded / total);
    request.onloadend = () => {
      const signedOut = request.status === 200 && new URL(request.responseURL).searchParams.has("next");
      if (request.status === 200 && !signedOut) return location.assign(request.responseURL);
      const said = (selector) => request.response?.querySelector(selector)?.textContent.trim() ?? "";
      const aboutName = said("#name-problem");
      form.querySelector("#name-problem").textContent = aboutName;
      form.elements.name.classList.toggle("is-invalid", Boolean(aboutName));
      if (signedOut) complain("You have been signed out. Sign in again in another tab, and then go on here.");
      else complain(aboutName ? "" : said("#problem p, .blank p") || "The upload was cut off. Try again.");
      ready();
    };
    const body = new FormData(form);
    body.set("attempt", attempt);
    request.send(body);
    bar.hidden = false;
    send.disabled = true;
  });
}
