// Names and messages are the user's text, so they reach the page only as text nodes, never as markup.

const POLL_MILLIS = 1000;
const POLLS_PER_RATE = 4;
const MOST_SPLITS = 50;

/** The latest statuses, oldest first. */
let recent = [];

const byId = (id) => document.getElementById(id);
const sum = (items, read) => items.reduce((total, item) => total + (read(item) ?? 0), 0);
const count = (number) => number.toLocaleString("en");
const percent = (share) => `${Math.floor(share * 100)}%`;
const title = (step) => step.name ?? step.operation;

function duration(seconds) {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 60) return `${seconds.toFixed(1)} s`;
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return `${minutes} min ${Math.floor(seconds % 60)} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** How fast `read(status)` grows: over the last few polls, or else over the job's life. */
function perSecond(read) {
  const [first, last] = [recent[0], recent.at(-1)];
  const isRecent = !last.hasEnded && last.elapsed > first.elapsed;
  const growth = read(last) - ((isRecent && read(first)) || 0);
  return growth / (last.elapsed - (isRecent ? first.elapsed : 0)) || 0;
}

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const rate = (read) => `${compact.format(perSecond(read))}/s`;

function html(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.filter(Boolean));
  return element;
}

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.filter(Boolean));
  return element;
}

/** Leaves alone what has not changed, so that text in it stays selected. */
function fill(id, ...children) {
  const [shown, next] = [byId(id), byId(id).cloneNode()];
  next.append(...children);
  if (!shown.isEqualNode(next)) shown.replaceWith(next);
}

function fillTable(id, headings, rows) {
  const row = (tag, cells) => html("tr", "", ...cells.map((cell) => html(tag, "", cell)));
  fill(id, html("thead", "", row("th", headings)), html("tbody", "", ...rows.map((cells) => row("td", cells))));
}

function showPhase(name) {
  fill("phase", name);
  byId("phase").className = name;
  document.title = `${name} · streamflow`;
}

function showTotals(status) {
  const records = ({ sources }) => sum(sources, (source) => source.records);
  const totals = [
    ["Elapsed", duration(status.elapsed)],
    ["Records read", count(records(status))],
    [status.hasEnded ? "Mean rate" : "Rate", rate(records)],
    ["Busy", percent(Math.min(1, perSecond(({ busy }) => busy)))],
    ["Late, dropped", count(sum(status.steps, (step) => step.lateRecords))],
    ["Bad records", count(sum(status.steps, (step) => step.badRecords))],
    ...(status.progress === null ? [] : [["Input read", percent(status.progress)]]),
  ];
  fill("totals", ...totals.map(([name, value]) => html("div", "", html("dt", "", name), html("dd", "", value))));
}

/** Sets off the times and the `identifiers` in a sentence. */
function prose(text) {
  return text.split(/(`\w+`|\d{4}-\d\d-\d\dT[\d:.]+Z)/).map((part, index) => {
    if (index % 2 === 0) return part;
    return part.startsWith("`") ? html("code", "", part.slice(1, -1)) : html("time", "", part);
  });
}

function showWaiting({ steps, hasEnded }) {
  const answer = ({ label, whyWaiting }) =>
    html("div", "notice", html("h3", "", ...prose(label)), html("p", "", ...prose(whyWaiting)));
  const answers = steps.filter((step) => step.whyWaiting).map(answer);
  const none = html("p", "muted", hasEnded ? "The job has ended." : "No window or timer is waiting.");
  fill("waiting", ...(answers.length ? answers : [none]));
}

function stepCard(step, index) {
  const figures = [
    ["records", step.recordsIn],
    ["keys", step.keys],
    ["timers", step.timers],
    ["late", step.lateRecords || null],
    ["bad", step.badRecords || null],
  ].flatMap(([name, value]) => (value === null ? [] : [html("dt", "", name), html("dd", "", count(value))]));
  if (step.watermark) figures.push(html("dt", "time", "watermark"), html("dd", "time", step.watermark));
  const note = (text) =>
    text.startsWith("combined") ? html("p", "tag combiner", "combiner") : html("p", "muted", text);
  const operation = step.name && html("span", "muted", ` ${step.operation}`);
  const card = html(
    "div",
    step.whyWaiting ? "step waiting" : "step",
    html("p", "", html("span", "number muted", `#${index + 1}`), html("b", "", title(step)), operation),
    ...step.notes.map(note),
    figures.length && html("dl", "", ...figures),
  );
  card.title = [step.label, ...step.notes].join("\n");
  return card;
}

/** An arrow through `points`, whose last leg goes down, left or right. */
function arrow(kind, points, labelAt) {
  const [[fromX, fromY], [x, y]] = points.slice(-2);
  const [dx, dy] = [Math.sign(x - fromX), Math.sign(y - fromY)];
  const barb = (side) => [x - 7 * dx + side * dy, y - 7 * dy + side * dx];
  return svg(
    "g",
    { class: `edge ${kind}` },
    svg("path", { d: `M${points.join("L")}` }),
    svg("polygon", { points: [[x, y], barb(4), barb(-4)].join(" ") }),
    labelAt ? svg("text", labelAt, kind) : kind && svg("title", {}, kind),
  );
}

function boxOf({ offsetLeft: left, offsetTop: top, offsetWidth: width, offsetHeight: height }) {
  return { left, top, right: left + width, bottom: top + height, x: left + width / 2, y: top + height / 2 };
}

/** Routes each edge around the cards: down a stage, beside it, across a gap, or under the stages between. */
function edges(steps, cards, columns) {
  const [boxes, stages] = [cards.map(boxOf), columns.map(boxOf)];
  const floor = Math.max(...stages.map((stage) => stage.bottom)) + 10;
  const gapAfter = (stage) => stages[stage].right + 14;
  const gapBefore = (stage) => stages[stage].left - 70;

  function edge(from, to) {
    const [a, b, first, second] = [boxes[from], boxes[to], steps[from].stage, steps[to].stage];
    if (cards[from].nextSibling === cards[to]) return arrow("", [[a.x, a.bottom], [b.x, b.top]]);
    if (first === second) {
      const beside = a.left - 9 - 4 * (from % 3);
      return arrow("", [[a.left, a.y + 6], [beside, a.y + 6], [beside, b.top + 9], [b.left, b.top + 9]]);
    }
    const [out, into] = [gapAfter(first), second === first + 1 ? gapAfter(first) : Math.max(8, gapBefore(second))];
    const detour = out === into ? [] : [[out, floor], [into, floor]];
    const points = [[a.right, a.y], [out, a.y], ...detour, [into, b.y], [b.left, b.y]];
    return arrow("exchange", points, { x: stages[second].left - 34, y: b.y - 6 });
  }

  function feedback(from, to) {
    const [a, b] = [boxes[from], boxes[to]];
    const beside = Math.max(a.right, b.right) + 14;
    const points = [[a.right, a.y - 7], [beside, a.y - 7], [beside, b.y], [b.right, b.y]];
    return arrow("feedback", points);
  }

  return steps.flatMap((step, to) => [
    ...step.inputs.map((from) => edge(from, to)),
    step.feedback !== null && feedback(step.feedback, to),
  ]);
}

function showGraph({ steps, stages }) {
  const cards = steps.map(stepCard);
  const columns = stages.map((stage, index) => {
    const heading = html("hgroup", "", html("h3", "", `Stage ${index + 1}`), html("p", "muted", stage.description));
    return html("div", "stage", heading, ...cards.filter((_, step) => steps[step].stage === index));
  });
  // The cards have to be laid out before the edges can be.
  byId("graph").replaceChildren(...columns);
  byId("graph").append(svg("svg", { "aria-hidden": true }, ...edges(steps, cards, columns)));
}

function showStages({ stages, busyFused }) {
  const rows = stages.map((stage, index) => [
    `Stage ${index + 1}`,
    stage.description,
    count(stage.recordsIn),
    rate((status) => status.stages[index]?.recordsIn),
    count(stage.recordsOut),
    rate((status) => status.stages[index]?.recordsOut),
    duration(stage.busy),
  ]);
  fillTable("stages", ["Stage", "Runs", "Records in", "Rate in", "Records out", "Rate out", "Busy"], rows);
  fill("fused", busyFused ? `Rounds that ran all stages as one loop took another ${duration(busyFused)}.` : "");
}

function showSplits({ sources, steps, hasEnded }) {
  const holders = new Set(steps.map((step) => String(step.heldBy)));
  const splits = sources.flatMap(({ step, splits }, source) =>
    splits.map((split, index) => ({ ...split, step, source, index, isHolding: holders.has(String([source, index])) })),
  );
  splits.sort((a, b) => b.isHolding - a.isHolding || a.isFinished - b.isFinished);
  const state = ({ isFinished, quietSince }) =>
    isFinished ? "finished" : hasEnded ? "unfinished" : quietSince ? `quiet since ${quietSince}` : "reading";
  const rows = splits.slice(0, MOST_SPLITS).map((split) => [
    `#${split.step + 1} ${title(steps[split.step])}`,
    split.name || "–",
    html("span", "", state(split), " ", split.isHolding && html("span", "tag waiting", "holds time back")),
    count(split.records),
    rate((status) => status.sources[split.source]?.splits[split.index]?.records),
    split.watermark ?? "–",
  ]);
  fillTable("splits", ["Source", "Split", "Status", "Records", "Rate", "Watermark"], rows);
  fill("more-splits", splits.length > rows.length ? `${count(splits.length - rows.length)} more are in /metrics.` : "");
}

function show(status) {
  const isAnotherJob = status.elapsed < recent.at(-1)?.elapsed;
  recent = [...(isAnotherJob ? [] : recent), status].slice(-POLLS_PER_RATE);
  showPhase(status.phase);
  fill("error", status.error ?? "");
  byId("error").hidden = status.error === null;
  for (const part of [showTotals, showWaiting, showGraph, showStages, showSplits]) part(status);
}

async function poll() {
  const status = await fetch("status.json").then((reply) => reply.json()).catch(() => null);
  const isLost = !status && !recent.at(-1)?.hasEnded;
  byId("offline").hidden = !isLost;
  if (isLost) showPhase("offline");
  // A tab that nobody sees gets no frames, so it asks the job for nothing.
  setTimeout(() => requestAnimationFrame(poll), POLL_MILLIS);
  if (status) show(status);
}

poll();
