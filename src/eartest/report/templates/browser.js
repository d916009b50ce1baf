"use strict";
const PAGE = 12;
const LANE = 22;
const units = JSON.parse(document.getElementById("data").textContent);
const items = units.flat();
const replies = items.flatMap((item) => item.replies);
for (const item of items) item.facet = Object.entries(item.facets).flatMap(([name, values]) => values.map((value) => `${name}: ${value}`));
const filled = (entries) => (name) => entries.some((entry) => entry[name].length);
const itemFilters = ["dataset", "task", "template", "facet"].filter(filled(items));
const replyFilters = replies.length ? [...["spots", "parts"].filter(filled(replies)), "run", "outcome", "kind"] : [];
const filters = {};
let found = [];
let drawnFor = null;

// Everything is set as text, never as markup: replies come from models.
function element(tag, className, text, parent) {
  const node = Object.assign(document.createElement(tag), { className, textContent: text });
  parent.append(node);
  return node;
}

function addFilter(name, from) {
  const label = element("label", "", (name === "spots" ? "weak spot" : name) + " ", document.getElementById("filters"));
  const select = (filters[name] = Object.assign(element("select", "", "", label), { name }));
  const values = [...new Set(from.flatMap((entry) => entry[name]).filter(Boolean))];
  values.sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
  select.append(new Option("all", ""), ...values.map((value) => new Option(value, value)));
  select.onchange = remember;
}

function matches(item) {
  const fits = (entry) => (name) => !filters[name].value || [entry[name]].flat().includes(filters[name].value);
  const candidates = item.replies.length ? item.replies : [{}];
  return itemFilters.every(fits(item)) && candidates.some((reply) => replyFilters.every(fits(reply)));
}

function drawPlayer(item, parent) {
  const audio = Object.assign(element("audio", "", "", parent), { controls: true, preload: "none", src: item.audio });
  audio.onplay = () => document.querySelectorAll("audio").forEach((other) => other !== audio && other.pause());
  return audio;
}

// A track goes into the first lane in which it overlaps nothing. Scenes lie under all the others.
function lanesOf(tracks) {
  const ends = [];
  const lanes = tracks.map((track) => {
    if (track.role === "scene") return null;
    const free = ends.findIndex((end) => end <= track.start);
    const lane = free < 0 ? ends.length : free;
    ends[lane] = track.start + track.seconds;
    return lane;
  });
  return { lanes: lanes.map((lane) => lane ?? ends.length), count: ends.length + 1 };
}

function drawAudio(item, parent) {
  const audio = drawPlayer(item, parent);
  if (!item.tracks.length) return;
  const share = (seconds) => (100 * seconds) / item.seconds + "%";
  const timeline = element("div", "timeline", "", parent);
  const { lanes, count } = lanesOf(item.tracks);
  timeline.style.height = count * LANE + "px";
  item.tracks.forEach((track, place) => {
    const box = Object.assign(element("div", "track " + track.role, track.what, timeline), { title: track.what });
    Object.assign(box.style, { left: share(track.start), width: share(track.seconds), top: lanes[place] * LANE + "px" });
  });
  const evidence = item.tracks.filter((track) => track.role !== "question");
  element("p", "note", evidence.map((track) => track.what).join(" · "), parent);
  const playhead = element("div", "playhead", "", timeline);
  audio.ontimeupdate = () => { playhead.style.left = share(Math.min(audio.currentTime, item.seconds)); };
  timeline.onclick = (event) => {
    const box = timeline.getBoundingClientRect();
    audio.currentTime = (item.seconds * (event.clientX - box.left)) / box.width;
    audio.play().catch(() => {});
  };
}

function drawFacts(item, parent) {
  const list = element("ul", "facts", "", parent);
  for (const [skill, statement] of item.facts) element("li", "", `${skill === "hear" ? "Heard" : "Known"}: ${statement}`, list);
}

function drawParts(item, parent) {
  const marks = item.parts.flatMap((part) => part.replies.map((reply) => reply.outcome));
  const box = element("details", "parts", "", parent);
  element("summary", "", `Its ${item.parts.length} parts: ${marks.filter((mark) => mark === "right").length} of ${marks.length} replies right`, box);
  for (const part of item.parts) {
    const row = element("div", "part", "", box);
    element("div", "", `${part.question} (${part.answer})`, row);
    if (part.audio) drawPlayer(part, row);
    drawReplies(part, row);
  }
}

function drawItem(item, parent, withQuestion) {
  const box = element("div", "item", "", parent);
  if (withQuestion) element("h3", "", item.question, box);
  const about = [item.dataset && `dataset ${item.dataset}`, item.id, `the answer is ${item.answer}`];
  element("p", "note", about.filter(Boolean).join(" · "), box);
  if (item.audio) drawAudio(item, box);
  if (item.facts.length) drawFacts(item, box);
  drawReplies(item, box);
  if (item.parts.length) drawParts(item, box);
}

function drawReplies(item, box) {
  for (const reply of item.replies) {
    const row = element("div", "reply", "", box);
    row.dataset.outcome = reply.outcome;
    const about = [reply.run, reply.outcome, reply.kind, reply.parts, reply.p_yes && `P(yes) ${reply.p_yes}`, reply.times > 1 && `${reply.times} times`, ...reply.spots.map((spot) => `weak spot: ${spot}`)];
    element("div", "note", about.filter(Boolean).join(" · "), row);
    element("div", "text", reply.text, row);
    reply.rulings.forEach((ruling) => element("div", "note ruling", "Ruling of " + ruling, row));
    if (reply.heard) element("div", "note heard", reply.heard, row);
  }
}

// Adds to the list, so that whatever is playing goes on.
function showMore() {
  const list = document.getElementById("units");
  for (const unit of found.slice(list.children.length, list.children.length + PAGE)) {
    const section = element("section", "unit", "", list);
    section.dataset.template = unit[0].template;
    // The two forms of a part have different questions.
    const sharesQuestion = unit.every((item) => item.question === unit[0].question);
    if (sharesQuestion) element("h3", "", unit[0].question, section);
    const twins = element("div", "twins", "", section);
    unit.forEach((item) => drawItem(item, twins, !sharesQuestion));
  }
  document.getElementById("more").hidden = found.length <= list.children.length;
}

// The address holds the filters, so Back, a reload and a shared link all show what they say.
function remember() {
  const chosen = Object.entries(filters).filter(([, select]) => select.value).map(([name, select]) => [name, select.value]);
  history.pushState(null, "", "#" + new URLSearchParams(chosen));
  drawFromAddress();
}

function drawFromAddress() {
  const chosen = new URLSearchParams(location.hash.slice(1));
  for (const [name, select] of Object.entries(filters)) {
    select.value = chosen.get(name) ?? "";
    if (select.selectedIndex < 0) select.value = "";
  }
  // A link in the contents changes the address too, and must not stop what is playing.
  const wanted = JSON.stringify(Object.values(filters).map((select) => select.value));
  if (wanted !== drawnFor) draw();
  drawnFor = wanted;
  if (chosen.get("show") === "items") document.getElementById("items").scrollIntoView();
}

function draw() {
  found = units.filter((unit) => unit.some(matches));
  document.getElementById("units").replaceChildren();
  const [line, count] = [document.getElementById("count"), items.filter(matches).length];
  const among = "sample" in line.dataset ? " in this sample" : "";
  line.textContent = count === 1 ? `1 item${among} matches.` : `${count} items${among} match.`;
  showMore();
}

itemFilters.forEach((name) => addFilter(name, items));
replyFilters.forEach((name) => addFilter(name, replies));
document.getElementById("more").onclick = showMore;
addEventListener("popstate", drawFromAddress);
drawFromAddress();
