// Starts each element's module, on load and whenever content is replaced.

import "./forms.js";
import "./fragments.js";

const started = new WeakSet();

function start() {
  for (const element of document.querySelectorAll("[data-module], [data-chart]")) {
    if (started.has(element)) continue;
    started.add(element);
    import(`./${element.dataset.module ?? "charts"}.js`).then((module) => module.default(element));
  }
}

start();
for (const event of ["htmx:after:settle", "content:replaced"]) document.addEventListener(event, start);

document.addEventListener("click", ({ target }) => {
  for (const menu of document.querySelectorAll(".menu[open]")) if (!menu.contains(target)) menu.open = false;
  const group = target.closest("[data-tick]");
  if (!group) return;
  const boxes = [...document.querySelectorAll(group.dataset.tick)];
  const tick = boxes.some((box) => !box.checked);
  for (const box of boxes) box.checked = tick;
});
