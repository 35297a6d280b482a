// Paints the drawings that drawing.py lays out, and sorts and searches the tables.
// Users' text is only ever set as a text node, so it cannot become markup.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);

function html(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

const painters = {
  line: (points, stroke, width) =>
    svg("polyline", { points: points.join(" "), stroke, "stroke-width": width, fill: "none" }),
  box: (x, y, width, height, fill) =>
    svg("rect", { x, y, width: Math.max(width, 0), height: Math.max(height, 0), fill }),
  dot: (cx, cy, fill) => svg("circle", { cx, cy, r: 3.5, fill }),
  text: (x, y, text, anchor, fill, size, turn) => svg("text", {
    transform: `translate(${x} ${y}) rotate(${-turn})`,
    dy: ".35em", "text-anchor": anchor, "font-size": size, fill,
  }, text),
  letter: (x, y, width, height, base) => svg("path", {
    transform: `translate(${x} ${y}) scale(${width} ${height})`,
    d: data.outlines[base], fill: data.colours[base],
  }),
  bases: (x, y, pitch, letters) => svg(
    "text",
    { class: "bases", "font-family": "monospace", "font-weight": "bold", "font-size": 14, "text-anchor": "middle" },
    ...[...letters].map((base, i) =>
      svg("tspan", { x: x + i * pitch, y: y + 5, fill: data.colours[base] ?? "grey" }, base)),
  ),
};

function paint(panel, figure) {
  const drawing = svg(
    "svg",
    { viewBox: `0 0 ${panel.width} ${panel.height}`, role: "img", "aria-label": panel.title },
    ...panel.marks.map(([kind, ...rest]) => painters[kind](...rest)),
  );
  figure.classList.toggle("wide", panel.width > data.half);
  figure.append(
    html("h4", {}, panel.title),
    html("div", { className: "drawing" }, drawing),
    html("figcaption", {}, panel.caption),
  );
  return figure;
}

function table([head, ...rows]) {
  const row = tag => cells => html("tr", {}, ...cells.map(cell => html(tag, {}, cell)));
  const parts = [html("thead", {}, row("th")(head)), html("tbody", {}, ...rows.map(row("td")))];
  return html("div", { className: "scroll" }, html("table", {}, ...parts));
}

function explore(choice) {
  const [previous, next] = ["previous", "next"].map(id => document.getElementById(id));
  function show(index) {
    const view = data.views[index];
    choice.selectedIndex = index;
    previous.disabled = index === 0;
    next.disabled = index === data.views.length - 1;
    document.getElementById("view").replaceChildren(
      html("h3", {}, view.title),
      html("p", {}, view.sentences.join(" ")),
      html("div", { className: "figures" }, ...view.panels.map(own => paint(own, html("figure", {})))),
      ...Object.entries(view.tables).flatMap(([title, rows]) => [html("h4", {}, title), table(rows)]),
    );
    for (const wide of document.querySelectorAll("#view .wide .drawing")) {
      wide.scrollLeft = (wide.scrollWidth - wide.clientWidth) / 2;
    }
  }
  choice.addEventListener("change", () => show(choice.selectedIndex));
  previous.addEventListener("click", () => show(choice.selectedIndex - 1));
  next.addEventListener("click", () => show(choice.selectedIndex + 1));
  const places = new Map(data.views.map((view, index) => [view.name, index]));
  for (const cell of document.querySelectorAll("section[data-linked] td:first-child")) {
    const name = cell.textContent;
    const onclick = () => {
      show(places.get(name));
      document.getElementById("explore").scrollIntoView();
    };
    if (places.has(name)) cell.replaceChildren(html("button", { onclick }, name));
  }
  show(0);
}

function sortAndSearch(section) {
  const body = section.querySelector("tbody"), heads = [...section.querySelectorAll("th")];
  section.querySelector("input")?.addEventListener("input", ({ target }) => {
    const wanted = target.value.toLowerCase();
    for (const row of body.rows) row.hidden = !row.textContent.toLowerCase().includes(wanted);
  });
  heads.forEach((head, column) => head.addEventListener("click", () => {
    const sign = head.ariaSort === "ascending" ? -1 : 1, text = row => row.cells[column].textContent;
    const compare = (a, b) => !a - !b || sign * (isNaN(a - b) ? a.localeCompare(b) : a - b);
    for (const other of heads) other.ariaSort = null;
    head.ariaSort = sign > 0 ? "ascending" : "descending";
    body.append(...[...body.rows].sort((a, b) => compare(text(a), text(b))));
  }));
}

for (const [name, panel] of Object.entries(data.panels)) paint(panel, document.getElementById(name));
if (data.views.length) explore(document.getElementById("choice"));
document.querySelectorAll("section").forEach(sortAndSearch);
