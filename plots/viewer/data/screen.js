// The canvas. Each frame shows the last whole picture, moved and scaled to the present camera,
// and spends a few milliseconds on the next. So moving costs the same for any number of links.

import { paintLabels } from "./labels.js";
import { paintPicture } from "./painting.js";

const BUSY_MILLISECONDS = 6;
const IDLE_MILLISECONDS = 30;
const REST_MILLISECONDS = 150;

/** Clear a canvas, and give its pen in the camera's pixels. */
function readyPen(canvas, { width, height }, options) {
  const pen = canvas.getContext("2d", options);
  const size = [width, height].map((side) => Math.max(Math.round(side * devicePixelRatio), 1));
  if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
  pen.reset();
  pen.scale(devicePixelRatio, devicePixelRatio);
  return pen;
}

export class Screen {
  #canvas;
  #spare = document.createElement("canvas");
  #finished = { canvas: document.createElement("canvas") };
  #painting = null;
  #wanted = null;
  #shown = {};
  #asked = 0;
  #waiting = false;

  constructor(canvas) {
    this.#canvas = canvas;
  }

  /** Show `content`, which is not changed afterwards, through a camera. */
  show(camera, content) {
    if (this.#painting?.content !== content) this.#painting = null;
    this.#wanted = { camera, content };
    this.#asked = performance.now();
    this.#canvas.setAttribute("aria-busy", "true");
    this.#askForFrame();
  }

  #askForFrame() {
    if (!this.#waiting) requestAnimationFrame(() => this.#frame());
    this.#waiting = true;
  }

  #frame() {
    this.#waiting = false;
    const { camera, content } = this.#wanted;
    const current = () => this.#finished.camera === camera && this.#finished.content === content;
    if (!current()) this.#paintAWhile();
    if (this.#shown.wanted !== this.#wanted || this.#shown.finished !== this.#finished) {
      this.#compose();
    }
    if (current()) this.#canvas.setAttribute("aria-busy", "false");
    else this.#askForFrame();
  }

  #paintAWhile() {
    const { camera, content } = this.#wanted;
    const start = performance.now();
    const resting = start - this.#asked > REST_MILLISECONDS;
    if (!this.#painting || (resting && this.#painting.camera !== camera)) {
      const pen = readyPen(this.#spare, camera, { willReadFrequently: true });
      this.#painting = { camera, content, pen, steps: paintPicture(pen, camera, content) };
    }
    const painting = this.#painting;
    while (performance.now() - start < (resting ? IDLE_MILLISECONDS : BUSY_MILLISECONDS)) {
      if (painting.steps.next().done) {
        const canvas = this.#spare;
        this.#spare = this.#finished.canvas;
        this.#finished = { canvas, camera: painting.camera, content };
        this.#painting = null;
        return;
      }
      // A canvas puts off its drawing until a pixel is read, and the clock must see the cost.
      painting.pen.getImageData(0, 0, 1, 1);
    }
  }

  #compose() {
    const { camera, content } = this.#wanted;
    const { canvas, camera: then } = this.#finished;
    const pen = readyPen(this.#canvas, camera);
    if (then) {
      const ratio = camera.zoom / then.zoom;
      const [left, top] = [camera.left - ratio * then.left, camera.top - ratio * then.top];
      pen.drawImage(canvas, left, top, ratio * then.width, ratio * then.height);
    }
    paintLabels(pen, camera, content);
    this.#shown = { wanted: this.#wanted, finished: this.#finished };
  }
}
