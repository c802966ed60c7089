const find = (selector) => document.querySelector(selector);
const SPANS = [11, 21, 33, 55, 99]; // pixels across the close-up
let state, pictures, zoom = 2, busy = false;

function drawPlane(canvas) {
  const plane = state.planes[canvas.dataset.plane], picture = pictures[canvas.dataset.plane];
  canvas.parentElement.hidden = !plane;
  if (!plane) return;
  if (canvas.dataset.plane > 0) canvas.previousElementSibling.textContent = plane.name;
  const pen = canvas.getContext("2d"), middle = canvas.width / 2;
  const wide = canvas.width / (canvas.dataset.span ? SPANS[zoom] : 193), tall = wide * plane.stretch;
  const [left, top] = [middle - (plane.centre[0] + 0.5) * wide, middle - (plane.centre[1] + 0.5) * tall];
  pen.reset();
  pen.imageSmoothingEnabled = false;
  pen.drawImage(picture, left, top, picture.width * wide, picture.height * tall);
  if (find("#smooth").checked) {
    pen.filter = `blur(${wide}px)`;
    pen.drawImage(canvas, 0, 0);
    pen.filter = "none";
  }
  // The mark stays outside the pixel, and shows on any grey.
  const [x, y] = [Math.max(wide / 2 + 2, 7), Math.max(tall / 2 + 2, 7)];
  pen.rect(middle - x, middle - y, 2 * x, 2 * y);
  for (const [across, down] of [[1, 0], [-1, 0], [0, 1], [0, -1]]) {
    pen.moveTo(middle + across * (x + 30), middle + down * (y + 30));
    pen.lineTo(middle + across * (x + 70), middle + down * (y + 70));
  }
  for (const [colour, width] of [["#000", 3], ["#ffe600", 1.5]]) {
    Object.assign(pen, { strokeStyle: colour, lineWidth: (width * canvas.width) / canvas.clientWidth });
    pen.stroke();
  }
}

const draw = () => document.querySelectorAll("canvas").forEach(drawPlane);

async function show(next) {
  pictures = next.planes.map((plane) => Object.assign(new Image(), { src: plane.picture }));
  await Promise.all(pictures.map((picture) => picture.decode()));
  state = next;
  draw();
  for (const name of ["place", "outlook", "answered"]) find("#" + name).textContent = state[name];
  document.querySelectorAll(".grey").forEach((swatch, index) => (swatch.style.background = state.greys[index]));
  document.querySelectorAll(".estimate").forEach((row, index) => {
    const [, low, high] = state.limits[index];
    row.querySelector("output").textContent = state.fractions[index];
    Object.assign(row.querySelector("i").style, { left: low + "%", right: 100 - high + "%" });
  });
}

function say(text, done = false) {
  Object.assign(find("#message"), { textContent: text, hidden: !text, className: done ? "done" : "" });
  find("main").hidden = done;
}

// Keys that are pressed before the next point shows are dropped, so that none answers a point unseen.
async function send(action, content = {}) {
  if (busy) return;
  busy = true;
  try {
    const response = await fetch(action, { method: "POST", body: JSON.stringify(content) });
    const reply = await response.json();
    say(reply.message ?? "", reply.finished);
    if (reply.planes) await show(reply);
  } catch {
    say("mottle is not answering, so your last key was not saved. The earlier answers were: run mottle audit again to go on.");
  }
  busy = false;
}

function zoomBy(steps) {
  zoom = Math.min(Math.max(zoom + steps, 0), SPANS.length - 1);
  draw();
}

for (const button of document.querySelectorAll("[data-label]")) {
  button.onclick = () => send("answer", { point: state.point, label: Number(button.dataset.label) });
}
find("#undo").onclick = () => send("undo");
find("#finish").onclick = () => send("finish");
find("#closer").onclick = () => zoomBy(-1);
find("#further").onclick = () => zoomBy(1);
find("#smooth").onchange = draw;
addEventListener("keydown", (event) => {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey || find("main").hidden) return;
  const key = event.key === "=" ? "+" : event.key;
  const button = [...document.querySelectorAll("[data-key]")].find((button) => button.dataset.key === key);
  if (button) {
    event.preventDefault();
    button.click();
  }
});
send("state");
