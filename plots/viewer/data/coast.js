// Land, and the scale of a map.

import { boundsOf } from "./camera.js";
import { theme } from "./dom.js";
import { kmInAUnit, mercator } from "./places.js";
import { grouped } from "./words.js";

const SEA = "#eef4f8";
const LAND = "#ffffff";
const SHORE = "#b4c1cb";
const LONGEST_BAR = 120;
// The coastlines are true to a few km, so on a map of a town they would mislead.
const LEAST_KM_WITH_COASTS = 60;

const shores = theme.land.map((steps) => {
  let [lon, lat] = [0, 0];
  const points = [];
  for (let i = 0; i < steps.length; i += 2) {
    lon += steps[i];
    lat += steps[i + 1];
    points.push({ x: lon / 100, y: mercator(lat / 100) });
  }
  return { points, ...boundsOf(points) };
});

function kmInAPixel(camera) {
  return kmInAUnit((camera.height / 2 - camera.top) / camera.zoom) / camera.zoom;
}

export function* paintLand(pen, camera) {
  const close = kmInAPixel(camera) * camera.width < LEAST_KM_WITH_COASTS;
  pen.fillStyle = close ? LAND : SEA;
  pen.fillRect(0, 0, camera.width, camera.height);
  if (close) return;
  Object.assign(pen, { strokeStyle: SHORE, lineWidth: 0.99 / devicePixelRatio });
  for (const shift of [-360, 0, 360, 720]) {
    const moved = camera.panned(shift * camera.zoom, 0);
    for (const { points, west, east, north, south } of shores) {
      if (moved.x({ x: east }) < 0 || moved.x({ x: west }) > camera.width) continue;
      if (moved.y({ y: south }) < 0 || moved.y({ y: north }) > camera.height) continue;
      if ((east - west + south - north) * camera.zoom < 2) continue;
      pen.beginPath();
      let area = 0;
      points.forEach((point, i) => {
        pen.lineTo(moved.x(point), moved.y(point));
        area += (point.x - points.at(i - 1).x) * (point.y + points.at(i - 1).y);
      });
      // The shore of an inland sea runs the other way round.
      pen.fillStyle = area > 0 ? SEA : LAND;
      pen.fill();
      pen.stroke();
      if (points.length > 500) yield;
    }
  }
}

/** The width in pixels and the words of a bar of round length, true at the middle of the view. */
export function scaleBar(camera, geographic) {
  const perPixel = geographic ? kmInAPixel(camera) : 1 / camera.zoom;
  const power = 10 ** Math.floor(Math.log10(LONGEST_BAR * perPixel));
  const length = power * [5, 2, 1].find((step) => step * power <= LONGEST_BAR * perPixel * 1.001);
  const number = length >= 1 ? grouped(length) : length.toPrecision(1);
  return { width: length / perPixel, words: geographic ? `${number} km` : number };
}
