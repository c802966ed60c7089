// Figures and charts as files that stand alone.
const SVG = "http://www.w3.org/2000/svg", FONT = "Helvetica, Arial, 'Liberation Sans', sans-serif";

function add(parent, name, attributes = {}, text = "") {
  const element = parent.appendChild(document.createElementNS(SVG, name));
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.textContent = text;
  return element;
}

// Adds rows of [name, colour] under what `svg` holds, and gives it its final size.
function finishWithLegend(svg, entries, width, top, size) {
  const ruler = Object.assign(document.createElement("canvas").getContext("2d"), { font: `${size}px ${FONT}` });
  let [x, y] = [0, top + size / 2];
  for (const [name, colour] of entries) {
    const length = 1.4 * size + ruler.measureText(name).width;
    if (x && x + length > width) [x, y] = [0, y + 1.5 * size];
    add(svg, "rect", { x, y, width: size, height: size, fill: colour });
    add(svg, "text", { x: x + 1.4 * size, y: y + 0.85 * size, "font-size": size, "text-anchor": "start", fill: "#000" }, name);
    x += length + 1.2 * size;
  }
  const height = Math.ceil(y + 1.5 * size), frame = { viewBox: `0 0 ${width} ${height}`, width, height, "font-family": FONT };
  for (const [key, value] of Object.entries(frame)) svg.setAttribute(key, value);
  return new Blob([new XMLSerializer().serializeToString(svg)], { type: "image/svg+xml" });
}

function download(blob, name) {
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

function saveChart(figure) {
  const svg = figure.querySelector("svg").cloneNode(true), { width, height } = svg.viewBox.baseVal;
  const entries = [...svg.querySelectorAll("g[data-colour]")].map((line) => [line.querySelector("title").textContent, line.dataset.colour]);
  const owner = figure.closest(".image")?.dataset.name ?? "mottle";
  download(finishWithLegend(svg, entries, width, height, 11), `${owner} ${svg.getAttribute("aria-label")}.svg`);
}

// The plain image beside the map, as they are now in view, with each pixel a whole number of dots where that fits.
async function figureOf(viewer) {
  const { width, height } = viewer.view, longest = Math.max(width, height);
  const scale = Math.min(Math.ceil(1000 / longest), 4096 / longest);
  const [wide, tall] = [width, height].map((side) => Math.ceil(side * scale)), size = Math.round((scale * longest) / 28);
  const grey = await viewer.cropped("grey", wide, tall), map = await viewer.cropped(viewer.mode === "doubt" ? "doubt" : "grey", wide, tall);
  if (viewer.mode !== "doubt") {
    const filled = viewer.mode === "phases", pen = map.getContext("2d");
    pen.resetTransform();
    pen.globalAlpha = filled ? viewer.opacity : 1;
    pen.drawImage(await (filled ? viewer.cropped("phases", wide, tall) : viewer.outlines(wide, tall, 2)), 0, 0);
  }
  const svg = document.createElementNS(SVG, "svg"), gap = Math.round(size / 2), bar = viewer.scaleBar;
  [grey, map].forEach((canvas, index) => {
    const image = add(svg, "image", { x: index * (wide + gap), width: wide, height: tall });
    image.setAttributeNS("http://www.w3.org/1999/xlink", "xlink:href", canvas.toDataURL());
  });
  add(svg, "rect", { id: "scale-bar", y: tall + gap + size / 3, width: bar.share * wide, height: size / 3 });
  add(svg, "text", { x: bar.share * wide + gap, y: tall + gap + 0.85 * size, "font-size": size }, bar.text);
  const keys = [...viewer.root.querySelectorAll(`.legend [data-for=${viewer.mode}] .phase`)];
  const entries = keys.map((key) => [key.textContent, key.firstChild.style.backgroundColor]);
  return finishWithLegend(svg, entries, 2 * wide + gap, tall + gap + size, size);
}

async function rasterised(blob) {
  const picture = Object.assign(new Image(), { src: URL.createObjectURL(blob) });
  await picture.decode();
  const canvas = Object.assign(document.createElement("canvas"), { width: picture.width, height: picture.height });
  const pen = Object.assign(canvas.getContext("2d"), { fillStyle: "#fff" });
  pen.fillRect(0, 0, canvas.width, canvas.height);
  pen.drawImage(picture, 0, 0);
  URL.revokeObjectURL(picture.src);
  return new Promise((resolve) => canvas.toBlob(resolve));
}

async function saveFigure(viewer, kind) {
  const figure = await figureOf(viewer);
  download(kind === "png" ? await rasterised(figure) : figure, `${viewer.root.dataset.name} figure.${kind}`);
}
