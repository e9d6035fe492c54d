// Draws status.json and history.json. Every name goes in as a text node, never as markup.
import {chart} from "./chart.js";

const REFRESH_MS = 3000;
const GROUPS = {applies: "apply", kafka: "kafka", propagations: "propagate", subscribers: "subscriber"};

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

const fill = (id, ...children) => document.getElementById(id).replaceChildren(...children);
const note = text => element("div", "quiet", text);
const count = number => number.toLocaleString("en");
const short = number => number.toLocaleString("en", {notation: "compact"});

function scaled(amount, steps, lastUnit) {
  const say = unit => `${amount < 10 ? Number(amount.toFixed(1)) : Math.round(amount)} ${unit}`;
  for (const [unit, limit] of steps) {
    if (amount < limit) return say(unit);
    amount /= limit;
  }
  return say(lastUnit);
}

const size = bytes => scaled(bytes, [["B", 1024], ["kB", 1024], ["MB", 1024], ["GB", 1024]], "TB");
const duration = seconds => scaled(seconds, [["s", 60], ["min", 60], ["h", 24]], "d");

// Columns from firstNumber on are aligned right.
function table(headings, rows, firstNumber, whenEmpty) {
  const row = (tag, cells) =>
    element("tr", "", ...cells.map((cell, at) => element(tag, at >= firstNumber ? "number" : "", cell)));
  return rows.length ? element("table", "", row("th", headings), ...rows.map(cells => row("td", cells)))
                     : note(whenEmpty);
}

function consumersOf(status) {
  return Object.entries(GROUPS).flatMap(([group, kind]) =>
    Object.entries(status[group]).map(([name, members]) => ({...members, kind, title: `${kind} ${name}`})));
}

function card(title, state, ...lines) {
  const badge = state ? [element("span", "badge", state)] : [];
  return element("div", `stage ${state}`, element("div", "title", element("strong", "", title), ...badge),
                 ...lines.map(note));
}

function stageCard(title, stage) {
  const lag = stage.lag_bytes || stage.lag_seconds
    ? `${size(stage.lag_bytes)} and ${duration(stage.lag_seconds)} behind` : "no lag";
  return card(title, stage.state, ...(stage.scn ? [`at ${stage.scn}`, lag] : ["no position yet"]));
}

function drawPipeline(status, consumers, bottleneck) {
  const queue = card("queue", "", size(status.queue.bytes), `${size(status.disk.free_bytes)} free on its disk`);
  const ends = consumers.length ? consumers.map(each => stageCard(each.title, each)) : [note("No consumers yet.")];
  const columns = [[stageCard("receive", status.receive)], [stageCard("capture", status.capture)], [queue], ends];
  fill("pipeline", ...columns.map(cards => element("div", "column", ...cards)));
  fill("bottleneck", bottleneck ? `Bottleneck: ${bottleneck.stage}: ${bottleneck.reason}.` : "No stage has a backlog.");
}

function drawHealth(status) {
  document.title = `placer: ${status.health}`;
  document.getElementById("health").className = `badge ${status.health}`;
  fill("health", status.health);
  fill("identity", status.home, status.system_id ? `, cluster ${status.system_id}, timeline ${status.timeline}` : "");
  document.getElementById("problems-section").hidden = status.problems.length === 0;
  fill("problems", ...status.problems.map(problem => element("li", problem.severity,
    element("strong", "", problem.subject), ": ", problem.message, note(problem.hint ?? ""))));
}

function drawCharts(history, consumers) {
  const workers = ["capture", ...consumers.filter(each => each.kind !== "subscriber").map(each => each.title)];
  const drawn = (member, format) =>
    history.length > 1 ? chart(history, workers, member, format) : [note("Taking the first samples.")];
  fill("lag-chart", ...drawn("lag_seconds", duration));
  fill("rate-chart", ...drawn("changes_per_second", short));
}

function drawHolds(status, consumers) {
  const policies = Object.entries(status.retention).map(([policy, limit]) =>
    [policy, limit.held_by, limit.keep_from_scn ?? "every log"]);
  fill("logs", table(["Policy", "Held by", "From SCN"], policies, 2, "Not known."), element("p", "quiet",
    status.required_log ? `Required checkpoint ${status.required_checkpoint_scn}, in log ${status.required_log}.` : ""));
  fill("consumers", table(["Consumer", "Holds", "Queued errors", "Conflicts resolved"], consumers.map(each =>
    [each.title, size(each.held_bytes), count(each.errors ?? 0), count(each.conflicts ?? 0)]), 1, "No consumers yet."));
}

function drawSource(status) {
  const {tables = [], longest_transactions: open = []} = status.capture;
  const age = time => time ? duration(Math.max(0, Date.parse(status.time) - Date.parse(time)) / 1000) : "";
  fill("tables", table(["Table", "Changes since capture started"], tables.map(each =>
    [`${each.database}.${each.schema}.${each.table}`, count(each.changes)]), 1, "No changes yet."));
  fill("transactions", table(["Xid", "Database", "Age", "Changes", "Size"], open.map(each =>
    [each.xid, each.database ?? "", age(each.first_time), count(each.changes), size(each.bytes)]), 2, "None is open."));
}

async function refresh() {
  const main = document.querySelector("main");
  try {
    const [status, history] = await Promise.all(
      ["status.json", "history.json"].map(async path => (await fetch(path)).json()));
    const consumers = consumersOf(status);
    drawHealth(status);
    drawPipeline(status, consumers, history.at(-1)?.bottleneck);
    drawCharts(history, consumers);
    drawHolds(status, consumers);
    drawSource(status);
    fill("updated", `as of ${new Date(status.time).toLocaleTimeString()}`);
    main.classList.remove("stale");
  } catch (error) {
    document.title = "placer: no answer";
    document.getElementById("health").className = "badge critical";
    fill("health", "no answer");
    fill("updated", `could not refresh: ${error.message}`);
    main.classList.add("stale");
  }
  setTimeout(refresh, REFRESH_MS);
}

refresh();
