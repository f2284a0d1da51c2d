"use strict";
// The table of flows. Only the rows in view exist in the document, and text
// from the lab is only ever set as textContent. flowtable.go writes the data.

const byId = (id) => document.getElementById(id);
const { numbers, texts, strings, cells } = JSON.parse(byId("data").textContent);
const column = Object.fromEntries([...numbers, ...texts].map((name, i) => [name, i]));
const width = numbers.length + texts.length;
const total = cells.length / width;
const lowered = strings.map((s) => s.toLowerCase());

const form = byId("filters");
const table = byId("table");
const menus = ["step", "node", "who", "route", "host"];
const maxOptions = 500; // the search finds the rest
const rowHeight = parseFloat(getComputedStyle(table).getPropertyValue("--row"));
const rowsInView = 17;
const spareRows = 10;

let matches = [];
let chosen = -1; // an index into matches

const cell = (flow, name) => cells[flow * width + column[name]];
const text = (flow, name) => strings[cell(flow, name)];
const number = (n) => n.toLocaleString("en-US");
const time = (flow) => (cell(flow, "at") / 1000).toFixed(2) + "s";

// Flows are written down when they end, and read best in the order in which they began.
const byTime = Array.from({ length: total }, (_, flow) => flow).sort((a, b) => cell(a, "at") - cell(b, "at"));

function element(tag, content, attributes = {}) {
  const made = document.createElement(tag);
  made.textContent = content;
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

function fillMenus() {
  for (const name of menus) {
    const used = new Set();
    for (const flow of byTime) used.add(text(flow, name));
    used.delete("");
    const values = name === "step" ? [...used] : [...used].sort();
    for (const value of values.slice(0, maxOptions)) form.elements[name].append(new Option(value, value));
  }
}

// wordTest looks at each distinct text once, not once for each flow.
function wordTest(word) {
  const wanted = !(word.startsWith("-") && word.length > 1);
  const part = wanted ? word : word.slice(1);
  const holds = lowered.map((s) => s.includes(part));
  return (flow) => {
    for (let i = flow * width + numbers.length; i < (flow + 1) * width; i++) {
      if (holds[cells[i]]) return wanted;
    }
    return !wanted;
  };
}

function filter() {
  const tests = form.elements.text.value.toLowerCase().split(/\s+/).filter(Boolean).map(wordTest);
  for (const name of menus) {
    const value = form.elements[name].value;
    const index = strings.indexOf(value);
    if (value) tests.unshift((flow) => cell(flow, name) === index);
  }
  if (form.elements.wrong.checked) tests.unshift((flow) => cell(flow, "wrong") !== 0);

  matches = byTime.filter((flow) => tests.every((test) => test(flow)));
  byId("shown").textContent = `${number(matches.length)} of ${number(total)}`;
  byId("extent").style.height = `${matches.length * rowHeight}px`;
  table.setAttribute("aria-rowcount", matches.length + 1);
  table.scrollTop = 0;
  choose(-1);
}

function draw() {
  const first = Math.max(0, Math.floor(table.scrollTop / rowHeight) - spareRows);
  const rows = matches.slice(first, first + rowsInView + 2 * spareRows).map((flow, i) => {
    const wrong = text(flow, "wrong");
    const row = element("div", "", {
      class: wrong ? "row wrong" : "row",
      role: "row",
      "aria-rowindex": first + i + 2,
      "aria-selected": first + i === chosen,
    });
    const values = ["step", "node", "who", "route", "target", "result"].map((name) => text(flow, name));
    for (const value of [time(flow), ...values, wrong && "✕ " + wrong]) {
      row.append(element("span", value, { role: "gridcell", title: value }));
    }
    row.addEventListener("click", () => choose(first + i));
    return row;
  });
  byId("rows").style.top = `${first * rowHeight}px`;
  byId("rows").replaceChildren(...rows);
}

function choose(index) {
  chosen = index;
  const panel = byId("chosen");
  panel.hidden = index < 0;
  panel.replaceChildren();
  if (index >= 0) {
    const flow = matches[index];
    const facts = [["time", time(flow)], ...texts.filter((name) => name !== "host").map((name) => [name, text(flow, name)])];
    if (text(flow, "route") === "proxy") {
      facts.push(["bytes", `${number(cell(flow, "sent"))} sent, ${number(cell(flow, "received"))} received`]);
    }
    for (const [name, value] of facts) {
      if (value) panel.append(element("dt", name), element("dd", value));
    }
  }
  draw();
}

table.addEventListener("scroll", draw);
table.addEventListener("keydown", (event) => {
  const move = { ArrowDown: 1, ArrowUp: -1, PageDown: rowsInView, PageUp: -rowsInView, End: total, Home: -total }[event.key];
  if (!move || matches.length === 0) return;
  event.preventDefault();
  const index = Math.max(0, Math.min(matches.length - 1, chosen + move));
  table.scrollTop = Math.min(index * rowHeight, Math.max(table.scrollTop, (index + 1 - rowsInView) * rowHeight));
  choose(index);
});

form.addEventListener("input", filter);
form.addEventListener("submit", (event) => event.preventDefault());
// The fields are cleared only after the event.
form.addEventListener("reset", () => setTimeout(filter));

// A box of the picture, or a count in the grid, leads to its flows.
for (const link of document.querySelectorAll("a[data-who], a[data-route]")) {
  link.addEventListener("click", () => {
    for (const name of menus) {
      const menu = form.elements[name];
      const value = link.dataset[name] ?? "";
      // Its flows may all lie beyond the table's limit.
      if (![...menu.options].some((option) => option.value === value)) menu.append(new Option(value, value));
      menu.value = value;
    }
    form.elements.text.value = "";
    form.elements.wrong.checked = link.classList.contains("error");
    filter();
  });
}

fillMenus();
filter();
