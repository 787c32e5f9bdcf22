// What opens under a segment's row: its confusion matrix, or its tags. segments.js follows this
// file in one script. Values from the data reach the page as text nodes only.

async function unpack(holder) {
  const bytes = Uint8Array.from(atob(holder.textContent), (byte) => byte.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return JSON.parse(await new Response(stream).text());
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function whole(number) {
  return number.toLocaleString("en-US", { maximumFractionDigits: 0 });
}

const overallMap = document.querySelector("#classes .heatmap");
const matrixData = document.querySelector("#matrix-data");
const tagData = document.querySelector("#tag-data");
const matrices = matrixData && (await unpack(matrixData));
const tagTables = tagData && (await unpack(tagData));

function hasDetails(index) {
  return Boolean(matrices?.size[index] ?? tagTables?.tags[index]);
}

function details(index) {
  return matrices ? heatmap(index) : tagTable(index);
}

function tagTable(index) {
  const line = ([name, ...figures], tag) =>
    element("tr", {}, element("th", {}, name), ...figures.map((text) => element(tag, {}, text)));
  const head = element("thead", {}, line(JSON.parse(tagData.dataset.headings), "th"));
  const body = element("tbody", {}, ...tagTables.tags[index].map((tag) => line(tag, "td")));
  return element(
    "div",
    { className: "tags" },
    element("div", { className: "scroll" }, element("table", {}, head, body)),
    element("p", { className: "note" }, tagData.dataset.note),
  );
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
  const actuals = [...(matrices.classes[index] ?? JSON.parse(classes)).entries()];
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

