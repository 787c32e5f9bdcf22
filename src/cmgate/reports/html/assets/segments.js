// Sorts and filters the segment table, and opens a segment's confusion matrix under its row.
// Values from the data reach the page as text nodes only.

const section = document.querySelector("#segments");
const table = section.querySelector("#segment-table");
const headings = [...table.tHead.rows[0].cells];
const search = section.querySelector("[type=search]");
const slicing = section.querySelector("select");
const breachesOnly = section.querySelector("[type=checkbox]");
const more = section.querySelector(".pager button");
const overallMap = document.querySelector("#classes .heatmap");
const matrixData = section.querySelector("#matrix-data");
const pageRows = table.tBodies[0].rows.length;

async function unpack(holder) {
  const bytes = Uint8Array.from(atob(holder.textContent), (byte) => byte.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return JSON.parse(await new Response(stream).text());
}

const segments = await unpack(section.querySelector("#segment-data"));
const matrices = matrixData && (await unpack(matrixData));
const worstFirst = segments.label.map((_, index) => index);
const searchable = segments.label.map((label) => label.toLowerCase());
let order = worstFirst;
let shown = pageRows;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function whole(number) {
  return number.toLocaleString("en-US", { maximumFractionDigits: 0 });
}

function heatCell(size, total, isRight) {
  const share = size ? size / total : 0;
  const cell = element(
    "td",
    { className: `${isRight ? "right" : "wrong"}${size ? "" : " empty"}` },
    element("span", { className: "count" }, size % 1 && size < 1000 ? size.toFixed(2) : whole(size)),
    element("span", { className: "share" }, `${(share * 100).toFixed(1)}%`),
  );
  cell.style.setProperty("--share", share);
  return cell;
}

function heatmap(index) {
  const sizes = new Map();
  const totals = [];
  matrices.size[index].forEach((size, cell) => {
    const actual = matrices.actual[index][cell];
    sizes.set(`${actual},${matrices.predicted[index][cell]}`, size);
    totals[actual] = (totals[actual] ?? 0) + size;
  });
  const { classes, extraColumns } = matrixData.dataset;
  const actuals = [...(matrices.classes?.[index] ?? JSON.parse(classes)).entries()];
  const extras = JSON.parse(extraColumns).filter(([at]) => matrices.predicted[index].includes(at));
  const predictions = [...actuals, ...extras];

  const map = overallMap.cloneNode(true);
  const transposed = "transposed" in map.dataset;
  const [rows, columns] = transposed ? [predictions, actuals] : [actuals, predictions];
  const cell = (actual, predicted) =>
    heatCell(sizes.get(`${actual},${predicted}`) ?? 0, totals[actual], actual === predicted);
  const [axis, names] = map.querySelector("thead").rows;
  axis.cells[1].colSpan = columns.length;
  names.replaceChildren(
    names.cells[0],
    ...columns.map(([, name]) => element("th", { scope: "col" }, element("span", {}, name))),
  );
  const line = ([row, name]) =>
    element(
      "tr",
      {},
      element("th", { scope: "row" }, name),
      ...columns.map(([column]) => (transposed ? cell(column, row) : cell(row, column))),
    );
  map.querySelector("tbody").replaceChildren(...rows.map(line));
  return map;
}

function toggleHeatmap(button, index) {
  const row = button.closest("tr");
  const opening = button.ariaExpanded !== "true";
  button.ariaExpanded = opening;
  if (opening) {
    const cell = element("td", { colSpan: headings.length }, heatmap(index));
    row.after(element("tr", { className: "opened" }, cell));
  } else {
    row.nextElementSibling.remove();
  }
}

function segmentRow(index) {
  const status = segments.status[index];
  let name = segments.label[index];
  if (matrices?.size[index]) {
    name = element("button", { ariaExpanded: false }, name);
    name.addEventListener("click", () => toggleHeatmap(name, index));
  }
  const badge = status ? element("span", { className: `badge ${status}` }, status) : "";
  const figures = headings.slice(1).map(({ dataset }) => segments[dataset.column][index]);
  return element(
    "tr",
    {},
    element("th", {}, name, " ", badge),
    ...figures.map((figure) => element("td", {}, figure)),
  );
}

function draw() {
  const words = search.value.toLowerCase().split(/\s+/);
  const matches = order.filter(
    (index) =>
      words.every((word) => searchable[index].includes(word)) &&
      (!slicing.value || segments.slicing[index] === slicing.value) &&
      (!breachesOnly?.checked || segments.status[index]),
  );
  const page = matches.slice(0, shown);
  table.tBodies[0].replaceChildren(...page.map(segmentRow));
  const kind = matches.length < order.length ? "matching " : "";
  const noun = matches.length === 1 ? "segment" : "segments";
  section.querySelector("[role=status]").textContent =
    `Showing ${whole(page.length)} of ${whole(matches.length)} ${kind}${noun}`;
  section.querySelector(".order")?.toggleAttribute("hidden", order !== worstFirst);
  more.hidden = page.length === matches.length;
}

// Undefined figures stay last in both directions, and ties stay worst first.
function sorted(column, direction) {
  const texts = segments[column];
  if (column === "label") {
    const { compare } = new Intl.Collator("en", { numeric: true });
    return [...worstFirst].sort((a, b) => direction * compare(texts[a], texts[b]));
  }
  const values = texts.map((text) => parseFloat(text.replaceAll(",", "")));
  return [...worstFirst].sort(
    (a, b) => isNaN(values[a]) - isNaN(values[b]) || direction * (values[a] - values[b]) || 0,
  );
}

for (const heading of headings) {
  heading.addEventListener("click", () => {
    const ascending = heading.ariaSort !== "ascending";
    headings.forEach((other) => other.removeAttribute("aria-sort"));
    heading.ariaSort = ascending ? "ascending" : "descending";
    order = sorted(heading.dataset.column, ascending ? 1 : -1);
    draw();
  });
}
more.addEventListener("click", () => {
  shown += Math.max(pageRows, Math.min(shown, 500));
  draw();
});
const controls = section.querySelector(".controls");
controls.addEventListener("input", () => {
  shown = pageRows;
  draw();
});
draw();
controls.hidden = false;
