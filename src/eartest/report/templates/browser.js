"use strict";
const PAGE = 12;
const units = JSON.parse(document.getElementById("data").textContent);
const items = units.flat();
const replies = items.flatMap((item) => item.replies);
const itemFilters = [...(items.some((item) => item.dataset) ? ["dataset"] : []), "task", "template"];
const replyFilters = [...(replies.some((reply) => reply.spots.length) ? ["spots"] : []), "run", "outcome", "kind"];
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

function drawAudio(item, parent) {
  const audio = Object.assign(element("audio", "", "", parent), { controls: true, preload: "none", src: item.audio });
  audio.onplay = () => document.querySelectorAll("audio").forEach((other) => other !== audio && other.pause());
  if (!item.tracks.length) return;
  const share = (seconds) => (100 * seconds) / item.seconds + "%";
  const timeline = element("div", "timeline", "", parent);
  for (const track of item.tracks) {
    const box = Object.assign(element("div", "track " + track.role, track.what, timeline), { title: track.what });
    Object.assign(box.style, { left: share(track.start), width: share(track.seconds) });
  }
  element("p", "note", item.tracks.slice(1).map((track) => track.what).join(" · "), parent);
  const playhead = element("div", "playhead", "", timeline);
  audio.ontimeupdate = () => { playhead.style.left = share(Math.min(audio.currentTime, item.seconds)); };
  timeline.onclick = (event) => {
    const box = timeline.getBoundingClientRect();
    audio.currentTime = (item.seconds * (event.clientX - box.left)) / box.width;
    audio.play().catch(() => {});
  };
}

function drawItem(item, parent) {
  const box = element("div", "item", "", parent);
  const about = [item.dataset && `dataset ${item.dataset}`, item.id, `the answer is ${item.answer}`];
  element("p", "note", about.filter(Boolean).join(" · "), box);
  if (item.audio) drawAudio(item, box);
  for (const reply of item.replies) {
    const row = element("div", "reply", "", box);
    row.dataset.outcome = reply.outcome;
    const about = [reply.run, reply.outcome, reply.kind, reply.p_yes && `P(yes) ${reply.p_yes}`, reply.times > 1 && `${reply.times} times`, ...reply.spots.map((spot) => `weak spot: ${spot}`)];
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
    element("h3", "", unit[0].question, section);
    const twins = element("div", "twins", "", section);
    unit.forEach((item) => drawItem(item, twins));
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
