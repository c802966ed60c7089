// The maps of one image. They show one view, which is a rectangle measured in widths of a pixel.
const FEWEST_PIXELS = 8;

function roundBelow(length) {
  const decade = 10 ** Math.floor(Math.log10(length));
  return Number((decade * [5, 2, 1].find((step) => step * decade <= length * 1.0001)).toPrecision(1));
}

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

class Viewer {
  constructor(root) {
    this.root = root;
    this.stacks = JSON.parse(this.find("script.stacks").textContent);
    this.maps = [...root.querySelectorAll(".map.linked")];
    this.pictures = {};
    // The slice that the page opens with is in its markup, and is not stored twice.
    const first = this.stacks[0].slices[this.stacks[0].slices.length >> 1];
    for (const source of root.querySelectorAll("image[data-layer]")) first[source.dataset.layer] = source.getAttribute("href");

    this.on("input.opacity", "input", () => this.draw());
    this.on("select.mode", "change", () => this.draw());
    this.on("input.slice", "input", () => this.showSlice());
    this.on("select.axis", "change", () => this.showStack());
    this.on("input.large", "change", ({ target }) => root.classList.toggle("large", target.checked));
    this.on("button.closer", "click", () => this.zoom(2));
    this.on("button.further", "click", () => this.zoom(1 / 2));
    this.on("button.whole", "click", () => this.zoom(0));
    this.maps.forEach((map) => this.listen(map));
    this.showStack();
    new ResizeObserver(() => this.draw()).observe(this.maps[0]);
  }

  find(selector) {
    return this.root.querySelector(selector);
  }

  on(selector, event, action) {
    this.find(selector)?.addEventListener(event, action);
  }

  get mode() {
    return this.find("select.mode").value;
  }

  get opacity() {
    return this.find("input.opacity").value / 100;
  }

  showStack() {
    this.stack = this.stacks[this.find("select.axis")?.value ?? 0];
    const { width, height, slices, omissions } = this.stack;
    for (const source of this.root.querySelectorAll("image[data-layer]")) {
      source.setAttribute("width", width);
      source.setAttribute("height", height);
    }
    for (const map of this.maps) map.style.setProperty("--aspect", width / height);
    Object.assign(this.find("input.slice") ?? {}, { max: slices.length - 1, value: slices.length >> 1 });
    this.find(".omissions").textContent = omissions;
    this.find(".axes").textContent = `${this.stack.letters[0]} across, ${this.stack.letters[1]} down`;
    this.view = { x: 0, y: 0, width, height };
    this.showSlice();
  }

  showSlice() {
    this.slice = this.stack.slices[this.find("input.slice")?.value ?? 0];
    for (const source of this.root.querySelectorAll("image[data-layer]")) {
      source.setAttribute("href", this.slice[source.dataset.layer]);
    }
    if (this.stack.through) this.find("output.slice").textContent = `${this.stack.through} = ${this.slice.index}`;
    this.draw();
  }

  // `across` and `down` say which place in the view, from 0 to 1, stays where it is.
  zoom(factor, across = 0.5, down = 0.5) {
    const { x, y, width, height } = this.view, whole = this.stack;
    const share = clamp(width / whole.width / factor, Math.min(1, FEWEST_PIXELS / Math.min(whole.width, whole.height)), 1);
    Object.assign(this.view, { width: share * whole.width, height: share * whole.height });
    this.moveTo(x + across * (width - this.view.width), y + down * (height - this.view.height));
  }

  moveTo(x, y) {
    this.view.x = clamp(x, 0, this.stack.width - this.view.width);
    this.view.y = clamp(y, 0, this.stack.height - this.view.height);
    this.draw();
  }

  listen(map) {
    const place = (event) => {
      const box = map.getBoundingClientRect();
      return [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
    };
    let grip;
    map.addEventListener("wheel", (event) => {
      if (document.activeElement !== map && !event.ctrlKey) return; // or the page could not be scrolled past a map
      event.preventDefault();
      this.zoom(2 ** clamp(-event.deltaY / (event.deltaMode ? 6 : 200), -1, 1), ...place(event));
    });
    map.addEventListener("dblclick", (event) => this.zoom(event.shiftKey ? 1 / 2 : 2, ...place(event)));
    map.addEventListener("pointerdown", (event) => {
      const [across, down] = place(event), { x, y, width, height } = this.view;
      grip = [x + across * width, y + down * height];
      map.setPointerCapture(event.pointerId);
    });
    map.addEventListener("pointermove", (event) => {
      const [across, down] = place(event), { x, y, width, height } = this.view, { letters, stretch } = this.stack;
      if (map.hasPointerCapture(event.pointerId)) return this.moveTo(grip[0] - across * width, grip[1] - down * height);
      const [column, row] = [x + across * width, (y + down * height) / stretch].map(Math.floor);
      this.find(".pointer").textContent = `${letters[0]} = ${column}, ${letters[1]} = ${row}`;
    });
    map.addEventListener("keydown", (event) => {
      const step = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
      const factor = { "+": 2, "=": 2, "-": 1 / 2, 0: 0 }[event.key], { x, y, width, height } = this.view;
      if (event.ctrlKey || event.metaKey || (!step && factor === undefined)) return;
      event.preventDefault();
      if (step) this.moveTo(x + (step[0] * width) / 4, y + (step[1] * height) / 4);
      else this.zoom(factor);
    });
  }

  // A round length of up to a quarter of the view, and its share of the view's width.
  get scaleBar() {
    const across = this.view.width * this.stack.pixel, length = roundBelow(across / 4);
    return { text: `${length} ${this.root.dataset.unit}`, share: length / across };
  }

  draw() {
    const { x, y, width, height } = this.view, bar = this.scaleBar;
    this.root.dataset.mode = this.mode;
    this.root.style.setProperty("--opacity", this.opacity);
    this.root.classList.toggle("zoomed", width < this.stack.width);
    for (const map of this.maps) {
      map.querySelector("svg").setAttribute("viewBox", `${x} ${y} ${width} ${height}`);
      map.classList.toggle("coarse", width <= map.clientWidth * devicePixelRatio);
      map.querySelector(".scale").style.width = 100 * bar.share + "%";
      map.querySelector(".scale span").textContent = bar.text;
    }
    if (this.mode === "outlines" && this.maps[1].clientWidth) this.drawOutlines();
  }

  async drawOutlines() {
    const [wide, tall] = [this.maps[1].clientWidth, this.maps[1].clientHeight].map((side) => Math.ceil(side * devicePixelRatio));
    const lines = await this.outlines(wide, tall);
    Object.assign(this.find("canvas"), { width: wide, height: tall }).getContext("2d").drawImage(lines, 0, 0);
  }

  // The part of a layer that is in view, as a canvas.
  async cropped(layer, wide, tall) {
    if (this.pictures[layer]?.src !== this.slice[layer]) this.pictures[layer] = Object.assign(new Image(), { src: this.slice[layer] });
    const picture = this.pictures[layer];
    await picture.decode();
    const canvas = Object.assign(document.createElement("canvas"), { width: wide, height: tall });
    const pen = canvas.getContext("2d", { willReadFrequently: true }), { x, y, width, height } = this.view;
    pen.imageSmoothingEnabled = layer !== "phases" && width > wide;
    pen.scale(wide / width, tall / height);
    pen.drawImage(picture, -x, -y, this.stack.width, this.stack.height);
    return canvas;
  }

  // Traced after scaling, so that the lines stay thin at any zoom.
  async outlines(wide, tall, thickness = 1) {
    const canvas = await this.cropped("phases", wide, tall), pen = canvas.getContext("2d");
    const labels = new Uint32Array(pen.getImageData(0, 0, wide, tall).data.buffer), lines = new ImageData(wide, tall);
    for (let at = 0; at < labels.length; at++) {
      const right = (at % wide) + thickness < wide ? labels[at + thickness] : 0, below = labels[at + thickness * wide];
      if (labels[at] && ((right && right !== labels[at]) || (below && below !== labels[at]))) lines.data.set([255, 230, 0, 255], 4 * at);
    }
    pen.putImageData(lines, 0, 0);
    return canvas;
  }
}
