import { link } from "./linked.js";
import { keepPlace } from "./seed-list.js";
import { NOTHING, addCells, addVenueMarker, createMap, dataOf, fit } from "./map.js";

export default async function start(planner) {
  if (!location.search && planner.dataset.query) history.replaceState(history.state, "", `?${planner.dataset.query}`);
  const { k, slider, budget } = Object.fromEntries(["k", "slider", "budget"].map((id) => [id, document.getElementById(id)]));
  for (const [source, copy] of [[slider, k], [k, slider]]) {
    source.addEventListener("input", () => {
      copy.value = source.value;
      budget.value = ""; // a budget would overrule the number
    });
  }
  document.addEventListener("htmx:after:settle", () => {
    if (budget.value) k.value = slider.value = dataOf("plan-map")?.invited || k.value;
  });

  keepPlace(document.getElementById("plan"));

  const element = planner.querySelector(".map");
  const map = await createMap(element);
  const venue = element.dataset.bounds.split(",", 2).map(Number);
  const followers = addCells(map, "followers", "#f2a531");
  addVenueMarker(map, venue);
  link(map, document.getElementById("plan"), {
    obstacles: [venue],
    shapeOf: (index) => dataOf("plan-map").areas[index],
    onChange(points) {
      const cells = dataOf("plan-map")?.followers ?? NOTHING;
      followers.setData(cells);
      const corners = cells.features.filter((cell) => cell.properties.level > 1).flatMap((cell) => cell.geometry.coordinates[0]);
      fit(map, [venue, ...points, ...corners], { maxZoom: 13.5 });
    },
  });
}
