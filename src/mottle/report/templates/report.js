// A name that a spreadsheet would run as a formula, or split, stays one cell of text.
function cellText(cell) {
  const text = (cell.dataset.title ?? cell.textContent).trim().replace(/\s+/g, " ");
  if (cell.matches("td")) return text.replace(/(?<=\d) (?=\d)/g, "").replace(/^–$/, "");
  return /^[=+\-@"]/.test(text) ? "'" + text : text;
}

function copyTables(tables) {
  const rows = [...tables[0].rows].map((_, row) =>
    tables.flatMap((table, part) =>
      [...table.rows[row].cells]
        .filter((cell) => !part || !cell.matches(".corner"))
        .flatMap((cell) => [cellText(cell), ...Array(cell.colSpan - 1).fill("")]),
    ),
  );
  const table = document.createElement("table");
  for (const cells of rows) {
    const row = table.insertRow();
    for (const text of cells) row.insertCell().textContent = text;
  }
  return { "text/plain": rows.map((cells) => cells.join("\t")).join("\n"), "text/html": table.outerHTML };
}

// Through the copy event, which needs no permission and works in a page that was opened from a file.
function copy(button, forms) {
  const fill = (event) => {
    for (const [type, content] of Object.entries(forms)) event.clipboardData.setData(type, content);
    event.preventDefault();
  };
  document.addEventListener("copy", fill);
  const label = (button.dataset.label ??= button.textContent);
  button.textContent = document.execCommand("copy") ? "Copied" : "Select it and press Ctrl+C";
  document.removeEventListener("copy", fill);
  setTimeout(() => (button.textContent = label), 2000);
}

const each = (selector, action) => document.querySelectorAll(selector).forEach(action);
const onClick = (selector, action) => each(selector, (button) => button.addEventListener("click", () => action(button)));

each(".image", (root) => {
  const viewer = new Viewer(root);
  for (const button of root.querySelectorAll("button[data-figure]")) button.onclick = () => saveFigure(viewer, button.dataset.figure);
});
onClick(".chart button", (button) => saveChart(button.closest(".chart")));
onClick(".sheet button", (button) => copy(button, copyTables([...button.closest(".sheet").querySelectorAll("table")])));
onClick("#methods button", (button) => copy(button, { "text/plain": document.querySelector("#methods blockquote").textContent }));
onClick('a[href^="#image-"]', (link) => (document.querySelector(link.getAttribute("href")).open = true));

addEventListener("beforeprint", () => {
  const closed = document.querySelectorAll("details:not([open])");
  closed.forEach((details) => (details.open = true));
  addEventListener("afterprint", () => closed.forEach((details) => (details.open = false)), { once: true });
});
