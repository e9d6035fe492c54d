// A line chart in SVG.
const WIDTH = 560, HEIGHT = 150, LEFT = 52, TOP = 8, BOTTOM = HEIGHT - 20;
const COLORS = ["#2a78d6", "#d9730d", "#1a9e77", "#a455c9", "#c9457a", "#7d8a1f"];

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return [1, 2, 4, 6, 8, 10].find(step => step * power >= value) * power;
}

function legend(titles) {
  const made = document.createElement("div");
  made.className = "legend";
  titles.forEach((title, index) => {
    const item = made.appendChild(document.createElement("span"));
    item.textContent = `\u25A0 ${title}`;
    item.style.color = COLORS[index % COLORS.length];
  });
  return made;
}

// One line for each titled stage, from that member of each sample in the history.
export function chart(history, titles, member, format) {
  const value = (sample, title) => sample.stages[title]?.[member] ?? 0;
  const times = history.map(sample => Date.parse(sample.time));
  const most = roundUp(Math.max(2, ...titles.map(title => Math.max(...history.map(sample => value(sample, title))))));
  const x = time => LEFT + (WIDTH - LEFT) * (time - times[0]) / (times.at(-1) - times[0]);
  const y = amount => BOTTOM - (BOTTOM - TOP) * amount / most;
  const clock = (time, anchor) =>
    shape("text", {x: x(time), y: HEIGHT - 4, "text-anchor": anchor}, new Date(time).toLocaleTimeString());

  const grid = [0, most / 2, most].flatMap(amount => [
    shape("line", {class: "grid", x1: LEFT, x2: WIDTH, y1: y(amount), y2: y(amount)}),
    shape("text", {x: LEFT - 6, y: y(amount) + 4, "text-anchor": "end"}, format(amount)),
  ]);
  const lines = titles.map((title, index) => shape("polyline", {
    stroke: COLORS[index % COLORS.length],
    points: history.map((sample, at) => `${x(times[at])},${y(value(sample, title))}`).join(" "),
  }));
  return [shape("svg", {viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": `${member} over time`},
                ...grid, ...lines, clock(times[0], "start"), clock(times.at(-1), "end")), legend(titles)];
}
