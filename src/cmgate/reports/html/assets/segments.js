// Sorts, filters and pages the segment table, and follows the page's links to a segment.

const section = document.querySelector("#segments");
const table = section.querySelector("#segment-table");
const head = table.tHead.rows[0];
const body = table.tBodies[0];
const controls = section.querySelector(".controls");
const { words, slicing, metric, breaches } = controls.elements;
const more = section.querySelector(".pager button");
const pageRows = body.rows.length;

const segments = {
  ...(await unpack(section.querySelector("#metric-data"))),
  ...(await unpack(section.querySelector("#segment-data"))),
};
const worstFirst = segments.label.map((_, index) => index);
const searchable = segments.label.map(folded);
const opened = new Map(); // a segment's index -> the row that is open under it
let order = worstFirst;
let matches = order;
let shown = pageRows;

// So that `age>=65`, and the stored name `age=>=65`, both find `age ≥ 65`.
function folded(text) {
  const signs = text.toLowerCase().replace(/=?>=/g, " ≥ ").replace(/=?</g, " < ");
  return signs.replace(/\s+/g, " ").trim();
}

function toggle(index, row) {
  if (opened.has(index)) {
    opened.get(index).remove();
    opened.delete(index);
  } else {
    const cell = element("td", { colSpan: 99 }, details(index));
    opened.set(index, element("tr", { className: "opened" }, cell));
    row.after(opened.get(index));
  }
  row.querySelector("button").ariaExpanded = opened.has(index);
}

function direction(word, text = word) {
  return element("span", { className: `direction ${word ?? ""}` }, text ?? "");
}

function rowsOf(index) {
  const [status, worse] = [segments.status[index], segments.worse[index]];
  const row = element("tr", { id: `seg-${segments.id[index]}`, tabIndex: -1 });
  let name = segments.label[index];
  if (hasDetails(index)) {
    name = element("button", { ariaExpanded: opened.has(index) }, name);
    name.addEventListener("click", () => toggle(index, row));
  }
  const title = element("th", {}, name);
  if (status) title.append(" ", element("span", { className: `badge ${status}` }, status));
  if (worse) title.append(" ", direction("worse", `worse ${worse}`));
  const figures = [...head.cells].slice(1).map(({ dataset: { column } }) => {
    const cell = element("td", {}, segments[column][index] ?? "…");
    if (column === "change") cell.append(" ", direction(segments.direction[index]));
    return cell;
  });
  row.append(title, ...figures);
  return opened.has(index) ? [row, opened.get(index)] : [row];
}

// 0 where the query is the segment's name or its values, 1 for whole words, 2 for parts of words.
function distance(label, query, terms) {
  const names = label.split(", ").flatMap((part) => [part, part.slice(part.indexOf("=") + 1)]);
  if ([label, ...names].includes(query) || terms.every((term) => names.includes(term))) return 0;
  const tokens = label.split(/[\s,=]+/);
  return terms.every((term) => tokens.includes(term)) ? 1 : 2;
}

function filtered() {
  const query = folded(words.value);
  const terms = query.split(/,? /);
  const kept = order.filter(
    (index) =>
      terms.every((term) => searchable[index].includes(term)) &&
      (!slicing.value || segments.slicing[index] === slicing.value) &&
      (!breaches?.checked || segments.status[index]),
  );
  if (!query) return kept;
  const tiers = [[], [], []];
  for (const index of kept) tiers[distance(searchable[index], query, terms)].push(index);
  return tiers.flat();
}

function draw() {
  matches = filtered();
  body.replaceChildren(...matches.slice(0, shown).flatMap(rowsOf));
  drawPager();
}

function drawPager() {
  const kind = matches.length < order.length ? "matching " : "";
  const noun = matches.length === 1 ? "segment" : "segments";
  section.querySelector("[role=status]").textContent =
    `Showing ${whole(Math.min(shown, matches.length))} of ${whole(matches.length)} ${kind}${noun}`;
  section.querySelector(".order")?.toggleAttribute("hidden", order !== worstFirst);
  more.hidden = shown >= matches.length;
}

// Undefined figures stay last in both directions, and ties stay worst first.
function sorted(column, sign) {
  const texts = segments[column];
  if (column === "label") {
    const { compare } = new Intl.Collator("en", { numeric: true });
    return [...worstFirst].sort((a, b) => sign * compare(texts[a], texts[b]));
  }
  const values = texts.map((text) => parseFloat(text.replaceAll(",", "")));
  return [...worstFirst].sort(
    (a, b) => isNaN(values[a]) - isNaN(values[b]) || sign * (values[a] - values[b]) || 0,
  );
}

function sortBy(heading, way) {
  for (const other of head.cells) other.removeAttribute("aria-sort");
  if (heading) heading.ariaSort = way;
  order = heading ? sorted(heading.dataset.column, way === "ascending" ? 1 : -1) : worstFirst;
}

// The chosen metric comes first, so that a phone shows it too.
function rankBy(option) {
  head.querySelector(".chosen")?.remove();
  if (!option.value) return sortBy(null);
  let heading = [...head.cells].slice(0, 3).find(({ dataset }) => dataset.column === option.value);
  if (!heading) {
    heading = element("th", { className: "chosen" }, element("button", {}, option.text));
    heading.dataset.column = option.value;
    head.cells[0].after(heading);
  }
  sortBy(heading, option.dataset.order);
}

function reveal(hash) {
  const index = segments.id.indexOf(Number(/^#seg-(\d+)$/.exec(hash)?.[1]));
  if (index < 0) return;
  const find = () => body.querySelector(`:scope > ${hash}`);
  if (!find()) {
    [words.value, slicing.value] = [segments.label[index], ""];
    if (breaches) breaches.checked = false;
    shown = Math.max(pageRows, filtered().indexOf(index) + 1);
    draw();
  }
  if (hasDetails(index) && !opened.has(index)) toggle(index, find());
  find().scrollIntoView();
  find().focus({ preventScroll: true });
}

head.addEventListener("click", ({ target }) => {
  const heading = target.closest("th");
  sortBy(heading, heading.ariaSort === "ascending" ? "descending" : "ascending");
  draw();
});
more.addEventListener("click", () => {
  const first = shown;
  shown += Math.max(pageRows, Math.min(shown, 500));
  const added = matches.slice(first, shown).flatMap(rowsOf);
  body.append(...added);
  drawPager();
  if (more.hidden) added[0].focus({ preventScroll: true });
});
controls.addEventListener("input", ({ target }) => {
  if (target === metric) rankBy(metric.selectedOptions[0]);
  shown = pageRows;
  draw();
});
controls.addEventListener("submit", (event) => event.preventDefault());
// The row has to exist before the browser goes to it.
document.addEventListener("click", ({ target }) => {
  const link = target.closest('a[href^="#seg-"]');
  if (link) reveal(link.hash);
});
draw();
controls.hidden = false;
reveal(location.hash);
