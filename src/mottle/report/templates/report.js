"use strict";

function showSlice(image, stack, position) {
  const slice = stack.slices[position];
  for (const picture of image.querySelectorAll("img[data-layer]")) picture.src = slice[picture.dataset.layer];
  for (const map of image.querySelectorAll(".map")) {
    map.style.setProperty("--aspect", stack.aspect);
    map.querySelector(".scale").style.width = stack.barWidth + "%";
    map.querySelector(".scale span").textContent = stack.bar;
  }
  image.querySelector("output").textContent = slice.index;
}

function wireSlices(image, stacks) {
  const axis = image.querySelector("select.axis");
  const slider = image.querySelector("input.slice");
  const show = () => showSlice(image, stacks[axis.value], slider.value);
  slider.addEventListener("input", show);
  axis.addEventListener("change", () => {
    const count = stacks[axis.value].slices.length;
    slider.max = count - 1;
    slider.value = Math.floor(count / 2);
    show();
  });
}

for (const image of document.querySelectorAll(".image")) {
  const opacity = image.querySelector("input.opacity");
  opacity.addEventListener("input", () => image.style.setProperty("--opacity", opacity.value / 100));
  const stacks = image.querySelector("script.stacks");
  if (stacks) wireSlices(image, JSON.parse(stacks.textContent));
}

for (const link of document.querySelectorAll('a[href^="#image-"]')) {
  link.addEventListener("click", () => (document.querySelector(link.getAttribute("href")).open = true));
}

document.getElementById("copy").addEventListener("click", async ({ target }) => {
  const paragraph = document.querySelector("#methods blockquote");
  getSelection().selectAllChildren(paragraph);
  try {
    await navigator.clipboard.writeText(paragraph.textContent);
    target.textContent = "Copied";
  } catch {
    target.textContent = "Selected: press Ctrl+C";
  }
});
