import createModule from "./digits.js";

const paper = document.getElementById("paper");
const answer = document.getElementById("answer");
const meters = Array.from({ length: 10 }, (_, digit) => {
  const label = document.getElementById("chances").appendChild(document.createElement("label"));
  label.append(`${digit} `);
  return label.appendChild(document.createElement("meter"));
});

async function loadModel() {
  const [module, response] = await Promise.all([createModule(), fetch("Digits.weights")]);
  const weights = new Uint8Array(await response.arrayBuffer());
  // An allocation can replace the view of the memory, so it comes first.
  const room = module._room_for_weights(weights.length);
  module.HEAPU8.set(weights, room);
  module._load();
  return module;
}

const model = await loadModel().catch((error) => {
  answer.value = "The model did not load.";
  throw error;
});
let strokes = [];

function draw(context, width, place) {
  context.clearRect(0, 0, context.canvas.width, context.canvas.height);
  Object.assign(context, { lineWidth: width, lineCap: "round", lineJoin: "round" });
  context.beginPath();
  for (const stroke of strokes) {
    context.moveTo(...place(stroke[0]));
    for (const point of stroke) context.lineTo(...place(point));
  }
  context.stroke();
}

// Like the training data: the digit fills the height of 32 x 32 dots, and a pixel is 4 x 4 of them.
function readPixels() {
  const [x, y] = [0, 1].map((axis) => {
    const values = strokes.flat().map((point) => point[axis]);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    return { middle: (low + high) / 2, size: Math.max(high - low, 1) };
  });
  const down = 27 / y.size;
  const across = Math.min(down, 16 / x.size);
  const dots = new OffscreenCanvas(32, 32).getContext("2d");
  draw(dots, 5, (point) => [16 + (point[0] - x.middle) * across, 16 + (point[1] - y.middle) * down]);
  const colours = dots.getImageData(0, 0, 32, 32).data;
  const pixels = new Float32Array(64);
  for (let i = 0; i < 32 * 32; ++i) {
    pixels[(i >> 7) * 8 + ((i & 31) >> 2)] += colours[4 * i + 3] / (255 * 16);
  }
  return pixels;
}

function classify(pixels) {
  model.HEAPF32.set(pixels, model._pixels() / 4);
  const start = model._classify() / 4;
  return Array.from(model.HEAPF32.subarray(start, start + 10));
}

function update() {
  draw(paper.getContext("2d"), 18, (point) => point);
  const chances = strokes.length > 0 ? classify(readPixels()) : Array(10).fill(0);
  chances.forEach((chance, digit) => (meters[digit].value = chance));
  const best = chances.indexOf(Math.max(...chances));
  answer.value = strokes.length > 0 ? `It reads ${best}.` : "Ready.";
}

paper.onpointerdown = (event) => {
  paper.setPointerCapture(event.pointerId);
  strokes.push([[event.offsetX, event.offsetY]]);
  update();
};
paper.onpointermove = (event) => {
  if (!paper.hasPointerCapture(event.pointerId)) return;
  strokes.at(-1)?.push([event.offsetX, event.offsetY]);
  update();
};
document.getElementById("clear").onclick = () => {
  strokes = [];
  update();
};
update();
