// Ties a ranked list to numbered markers: pointing at or choosing either shows the other.

import { NOTHING, addLayers, maplibre } from "./map.js";

const SPACING = 29; // pixels between the centres of two markers

const pointOf = (row) => row.dataset.point.split(",").map(Number);

// Markers that would cover each other step aside along a spiral, the best ranked staying closest to their place.
function spread(map, markers, obstacles) {
  const taken = obstacles.map((point) => ({ ...map.project(point), room: SPACING + 4 }));
  for (const marker of markers) {
    const { x, y } = map.project(marker.getLngLat());
    let offset = [0, 0];
    const covered = () => taken.some((other) => Math.hypot(x + offset[0] - other.x, y + offset[1] - other.y) < other.room);
    for (let turn = 1; covered(); turn++) {
      offset = [Math.cos(turn * 2.4), Math.sin(turn * 2.4)].map((part) => part * 6 * Math.sqrt(turn));
    }
    marker.setOffset(offset);
    taken.push({ x: x + offset[0], y: y + offset[1], room: SPACING });
  }
}

/**
 * Rows are the `[data-point]` elements under `list`, which htmx may replace. `shapeOf(index)` gives the GeoJSON to
 * outline while a row is lit, and `onChange(points)` is told of each new list.
 */
export function link(map, list, { obstacles = [], shapeOf, onChange } = {}) {
  const outline = addLayers(map, "lit", [
    { type: "line", paint: { "line-color": "#172531", "line-width": 1.5 } },
    { type: "circle", filter: ["==", ["geometry-type"], "Point"], paint: { "circle-radius": 4, "circle-color": "#172531" } },
  ]);
  const popup = new maplibre.Popup({ maxWidth: "260px", offset: 16, focusAfterOpen: false, closeOnClick: false });
  let rows = null, markers = [], chosen = -1;

  function light(index) {
    rows.forEach((row, at) => [row, markers[at].getElement()].forEach((each) => each.classList.toggle("is-lit", at === index)));
    outline.setData(index < 0 ? NOTHING : (shapeOf?.(index) ?? { type: "Point", coordinates: pointOf(rows[index]) }));
  }

  function choose(index) {
    const marker = markers[index];
    popup.remove().setDOMContent(rows[index].querySelector(".about").cloneNode(true));
    popup.setLngLat(map.unproject(map.project(marker.getLngLat()).add(marker.getOffset()))).addTo(map);
    // On a narrow map, a popup fits only beside a marker that is near the middle.
    const [box, frame] = [popup.getElement(), map.getContainer()].map((each) => each.getBoundingClientRect());
    if (box.left < frame.left || box.right > frame.right || box.top < frame.top || box.bottom > frame.bottom) {
      map.easeTo({ center: marker.getLngLat() });
    }
    light((chosen = index));
  }

  function add(row, index) {
    const element = Object.assign(document.createElement("button"), { className: "marker", type: "button" });
    element.textContent = row.querySelector(".rank").textContent;
    const marker = new maplibre.Marker({ element }).setLngLat(pointOf(row)).addTo(map);
    element.ariaLabel = `${element.textContent}: ${row.querySelector("strong").textContent}`;
    for (const each of [row, element]) {
      for (const event of ["mouseenter", "focusin"]) each.addEventListener(event, () => light(index));
      for (const event of ["mouseleave", "focusout"]) each.addEventListener(event, () => row.isConnected && light(chosen));
    }
    row.addEventListener("click", ({ target }) => {
      if (target.closest("a, label, form")) return;
      choose(index);
      map.getContainer().scrollIntoView({ block: "nearest" }); // on a phone, the map is above or below the list
    });
    element.addEventListener("click", (event) => {
      event.stopPropagation();
      choose(index);
      row.parentElement.scrollTo({ top: row.offsetTop - row.parentElement.clientHeight / 3, behavior: "smooth" });
    });
    return marker;
  }

  function follow() {
    const current = [...list.querySelectorAll("[data-point]")];
    if (rows && current[0] === rows[0]) return;
    popup.remove();
    markers.forEach((marker) => marker.remove());
    rows = current;
    markers = rows.map(add);
    light(-1);
    onChange?.(rows.map(pointOf));
    spread(map, markers, obstacles);
  }

  popup.on("close", () => light((chosen = -1)));
  map.on("click", () => popup.remove());
  map.on("zoomstart", () => popup.remove());
  map.on("zoomend", () => spread(map, markers, obstacles));
  document.addEventListener("htmx:after:settle", follow);
  follow();
}

/** Wires a "search this area" checkbox, whose value is the box, to the map's view. */
export function followArea(map, checkbox) {
  const wrapped = (lon) => ((((lon + 180) % 360) + 360) % 360) - 180;
  function note() {
    const [[west, south], [east, north]] = map.getBounds().toArray();
    const [left, right] = east - west >= 360 ? [-180, 180] : [wrapped(west), wrapped(east)];
    checkbox.value = [left, south, right, north].map((degrees) => degrees.toFixed(5)).join();
  }
  if (checkbox.checked) {
    const [west, south, east, north] = checkbox.value.split(",").map(Number);
    map.fitBounds([west, south, east < west ? east + 360 : east, north], { duration: 0 });
  }
  note();
  map.on("moveend", () => {
    note();
    if (checkbox.checked) checkbox.dispatchEvent(new Event("input", { bubbles: true }));
  });
}
