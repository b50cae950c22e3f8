"use strict";
// Names and labels come from wearers, so they enter the page only as text.

const MOST_CARDS = 12;
const STALE_SECONDS = 10;
const COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#d9cb27", "#7b52ab"];
const token = new URLSearchParams(location.search).get("token");
const cards = new Map();
const byId = (id) => document.getElementById(id);
let server = { classes: [] };

async function ask(path, message) {
  const response = await fetch(path, {
    method: message ? "POST" : "GET",
    body: message && JSON.stringify(message),
    headers: token ? { Authorization: `Bearer ${token}` } : {},
    signal: AbortSignal.timeout(10000),
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

const pathOf = (id) => `wearers/${encodeURIComponent(id)}`;
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const clock = (seconds) => `${Math.floor(Math.round(seconds) / 60)}:${String(Math.round(seconds) % 60).padStart(2, "0")}`;

function coloured(tag, label, text) {
  const made = document.createElement(tag);
  const place = server.classes.indexOf(label);
  made.textContent = text;
  made.style.setProperty("--colour", place < 0 ? "#8793a1" : (COLOURS[place] ?? `hsl(${place * 137.5} 45% 55%)`));
  return made;
}

function newCard(id) {
  const node = byId("card").content.firstElementChild.cloneNode(true);
  const card = { node, part: (name) => node.querySelector(`.${name}`), wearer: null };
  card.part("name").textContent = id;
  for (const label of server.classes) {
    const button = coloured("button", label, label);
    button.addEventListener("click", () => teach(card, label));
    card.part("classes").append(button);
  }
  return card;
}

async function teach(card, label) {
  const seconds = Number(card.part("seconds").value);
  try {
    const { end } = (await ask(pathOf(card.wearer.id))).prediction;
    await ask(`${pathOf(card.wearer.id)}/labels`, { start: end - seconds, end, label });
    card.part("taught").textContent = `Learned: those ${seconds} seconds were ${label}.`;
  } catch (error) {
    card.part("taught").textContent = `Not learned. ${error.message}`;
  }
}

function showTimeline(card, segments) {
  const end = segments.at(-1)?.end ?? 0;
  const span = Math.min(Math.max(Math.ceil((end - (segments[0]?.start ?? 0)) / 60), 1) * 60, server.timeline_seconds);
  const totals = new Map();
  const bars = segments.map((segment) => {
    const start = Math.max(segment.start, end - span);
    const bar = coloured("span", segment.label, "");
    bar.title = segment.label;
    bar.style.left = `${100 * (1 - (end - start) / span)}%`;
    bar.style.right = `${(100 * (end - segment.end)) / span}%`;
    totals.set(segment.label, (totals.get(segment.label) ?? 0) + segment.end - start);
    return bar;
  });
  const legend = [...totals].sort((a, b) => b[1] - a[1]).map(([label, sum]) => coloured("li", label, `${label} ${clock(sum)}`));
  card.part("timeline").replaceChildren(...bars);
  card.part("timeline").ariaLabel = `The last ${counted(span / 60, "minute")}`;
  card.part("legend").replaceChildren(...legend);
  card.part("since").textContent = `${span / 60} min before`;
}

function learnedText(learned) {
  if (!learned) return "";
  if (!learned.windows && !learned.labelled_windows) return "Nothing has been learned of this wearer yet.";
  const labels = learned.labelled_windows ? `, and from ${learned.labelled_windows} with your labels` : "";
  const turn = learned.turned ? " The device is worn another way than in training, and that is allowed for." : "";
  return `Learned from ${counted(learned.windows, "window")} of this wearer${labels}.${turn}`;
}

function show(card, wearer) {
  const { prediction } = wearer;
  const isStale = wearer.silent_seconds > STALE_SECONDS;
  card.wearer = wearer;
  card.node.classList.toggle("stale", isStale || !prediction);
  card.part("heard").textContent = isStale ? `silent for ${clock(wearer.silent_seconds)}` : "live";
  card.part("until").textContent = isStale ? "last heard" : "now";
  card.part("activity").textContent = prediction ? prediction.label : "Waiting…";
  card.part("confidence").textContent = prediction ? `${Math.round(100 * prediction.confidence)}% sure` : "";
  const ago = (alarm) => clock(Math.max(prediction.end - alarm.start, 0) + wearer.silent_seconds);
  card.part("alarms").replaceChildren(...wearer.alarms.reverse().map((alarm) => coloured("li", null, `${alarm.label}, ${ago(alarm)} ago`)));
  card.part("warnings").replaceChildren(...wearer.warnings.map((text) => coloured("li", null, text)));
  card.part("learned").textContent = learnedText(wearer.learned);
  card.part("teach").hidden = !prediction || !wearer.learned;
  showTimeline(card, wearer.timeline);
}

async function refresh() {
  server = await ask("wearers");
  const sought = byId("filter").value.toLowerCase();
  const found = server.wearers.filter((wearer) => wearer.id.toLowerCase().includes(sought));
  found.sort((a, b) => (a.silent_seconds > STALE_SECONDS) - (b.silent_seconds > STALE_SECONDS));
  const answers = await Promise.allSettled(found.slice(0, MOST_CARDS).map((wearer) => ask(pathOf(wearer.id))));
  const shown = answers.map((answer) => answer.value).filter(Boolean); // one may have been deleted meanwhile
  for (const [id, card] of cards) {
    if (shown.some((wearer) => wearer.id === id)) continue;
    card.node.remove();
    cards.delete(id);
  }
  for (const wearer of shown) {
    if (!cards.has(wearer.id)) {
      cards.set(wearer.id, newCard(wearer.id));
      byId("wearers").append(cards.get(wearer.id).node);
    }
    show(cards.get(wearer.id), wearer);
  }
  byId("nobody").hidden = server.wearers.length > 0;
  byId("filter").hidden = server.wearers.length <= MOST_CARDS && !sought;
  byId("more").textContent = found.length > MOST_CARDS ? `${found.length - MOST_CARDS} more are not shown.` : "";
}

async function keepRefreshing() {
  let problem = null;
  try {
    if (!document.hidden) await refresh();
  } catch (error) {
    problem = error.name === "Error" ? error.message : "The server does not answer.";
  }
  byId("status").textContent = problem ?? counted(server.wearers?.length ?? 0, "wearer");
  byId("status").classList.toggle("broken", Boolean(problem));
  document.body.classList.toggle("offline", Boolean(problem));
  setTimeout(keepRefreshing, 1000);
}

byId("address").textContent = new URL(`sensor-logger${location.search}`, location.href);
byId("loopback").hidden = !["localhost", "127.0.0.1", "[::1]"].includes(location.hostname);
keepRefreshing();
