import { addVenueMarker, createMap } from "./map.js";

export default async function start(element) {
  const map = await createMap(element);
  const { lat, lon } = document.getElementById("pin");
  const marker = addVenueMarker(map, map.getCenter(), { draggable: true });
  const { style } = marker.getElement();
  style.visibility = "hidden"; // until it has been put somewhere

  function put(point) {
    style.visibility = "";
    return marker.setLngLat(point).getLngLat();
  }
  function write(point) {
    [lon.value, lat.value] = put(point).wrap().toArray().map((degrees) => degrees.toFixed(5));
  }
  function showTyped() {
    if (lat.validity.valid && lon.validity.valid) map.easeTo({ center: put([Number(lon.value), Number(lat.value)]) });
  }

  marker.on("dragend", () => write(marker.getLngLat()));
  map.on("click", ({ lngLat }) => write(lngLat));
  for (const field of [lat, lon]) field.addEventListener("change", showTyped);
  showTyped(); // the form may have come back with an error, or by Back
}
