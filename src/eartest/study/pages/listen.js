import { byId, call, json, shortcuts, show } from "./page.js";

const ANSWERS = ["yes", "no", "unclear"];
const audio = byId("audio");
let code, state, shownAt;
let busy = false;

function refresh() {
  const left = state.most_plays - state.plays;
  const playing = !audio.paused && !audio.ended;
  byId("play").disabled = busy || playing || left <= 0;
  byId("play-label").textContent = playing ? "Playing…" : state.plays ? `Play again (${Math.max(left, 0)} left)` : "Play";
  for (const answer of ANSWERS) byId(answer).disabled = busy || !state.plays;
}

async function present(next, autoplay) {
  state = next;
  audio.pause();
  if (state.position === state.total) return show("done");
  const { position, practice, total } = state;
  byId("count").textContent =
    position < practice ? `Practice ${position + 1} of ${practice} (not scored)` : `Clip ${position - practice + 1} of ${total - practice}`;
  Object.assign(byId("progress"), { max: total, value: position });
  busy = true;
  refresh();
  show("clip");
  const response = await call(`listeners/${code}/audio/${position}`);
  if (!response) return;
  URL.revokeObjectURL(audio.src);
  audio.src = URL.createObjectURL(await response.blob());
  shownAt = performance.now();
  busy = false;
  refresh();
  if (autoplay && !state.plays) play();
}

function play() {
  audio.currentTime = 0;
  audio.play().catch(() => {});
}

async function enter(typed) {
  const next = await json("listeners/" + encodeURIComponent(typed));
  if (!next) return show("welcome");
  code = typed;
  history.replaceState(null, "", "#" + code);
  byId("code").textContent = code;
  await present(next, false);
}

async function send(path, body) {
  busy = true;
  refresh();
  const next = await json(`listeners/${code}/${path}`, { position: state.position, ...body });
  busy = false;
  if (next && next.position !== state.position) return present(next, true);
  state = next ?? state;
  refresh();
}

// A play counts once it ends, so a reload in the middle does not use one up.
audio.onended = () => send("plays");
audio.onplay = audio.onpause = () => state && refresh();
byId("play").onclick = play;
for (const answer of ANSWERS) {
  byId(answer).onclick = () => {
    audio.pause();
    send("answers", { answer, seconds: (performance.now() - shownAt) / 1000 });
  };
}
shortcuts({ " ": "play", y: "yes", n: "no", u: "unclear" });

byId("check").onclick = async () => {
  await new Audio("api/sound-check").play();
  byId("heard").disabled = false;
};
byId("heard").onchange = byId("agreed").onchange = () => {
  byId("start").disabled = !(byId("heard").checked && byId("agreed").checked);
};
byId("start").onclick = async () => {
  byId("start").disabled = true;
  await enter((await json("listeners", { consent: true })).code);
};
byId("return").onsubmit = (event) => {
  event.preventDefault();
  enter(byId("typed").value.trim().toUpperCase());
};

const study = await json("study");
byId("consent").textContent = study.consent;
byId("replays").textContent = study.replays ? `You may play each clip up to ${study.replays + 1} times.` : "Each clip plays once.";
if (location.hash.length > 1) await enter(location.hash.slice(1));
else show("welcome");
