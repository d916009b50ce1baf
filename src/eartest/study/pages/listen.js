import { attempt, blob, byId, json, say, shortcuts, show } from "./page.js";

const ANSWERS = ["yes", "no", "unclear"];
const ANSWERED_ELSEWHERE = "That clip was already answered in another tab or on another device.";
const UNKNOWN_CODE = 404;
const NOT_DUE = 409;
const audio = byId("audio");
let code, state, shownAt;
let busy = false; // A clip is being fetched, or an answer sent.
let counting = null; // The request that counts the last play, while it is under way.

function refresh() {
  const left = state.most_plays - state.plays;
  const playing = !audio.paused && !audio.ended;
  byId("play").disabled = busy || playing || counting !== null || left <= 0;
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
  let clip;
  try {
    clip = await blob(`listeners/${code}/audio/${position}`);
  } catch (error) {
    if (error.status !== NOT_DUE) throw error;
    return catchUp(await json(`listeners/${code}`));
  }
  URL.revokeObjectURL(audio.src);
  audio.src = URL.createObjectURL(clip);
  shownAt = performance.now();
  busy = false;
  refresh();
  if (autoplay && !state.plays) play();
}

// Another tab has gone further than this one.
function catchUp(next) {
  const kept = next.earlier_answer ? ` The first answer, “${next.earlier_answer}”, stands.` : "";
  say(ANSWERED_ELSEWHERE + kept);
  return present(next, false);
}

function play() {
  audio.currentTime = 0;
  // A browser may want a press of Play first. A clip that cannot be played ends up in `onerror`.
  audio.play().catch(() => {});
}

async function countPlay(position, play) {
  const next = await json(`listeners/${code}/plays`, { position, play });
  if (next.position !== position) return catchUp(next);
  state = next;
}

async function sendAnswer(position, answer, seconds) {
  await counting;
  if (state.position !== position) return;
  const next = await json(`listeners/${code}/answers`, { position, answer, seconds });
  const isNext = next.position === position + 1 && !next.earlier_answer;
  await attempt(() => (isNext ? present(next, true) : catchUp(next)));
}

async function enter(typed) {
  const tidy = typed.toUpperCase().replace(/%20|[^A-Z0-9]/g, "");
  let next;
  try {
    next = await json(`listeners/${tidy || "-"}`);
  } catch (error) {
    if (error.status !== UNKNOWN_CODE) throw error;
    byId("typed").blur(); // A phone's keyboard would push the message out of view.
    if (byId("welcome").hidden) show("welcome");
    return say(error.message);
  }
  say();
  code = tidy;
  history.replaceState(null, "", "#" + code);
  byId("code").textContent = code;
  await present(next, false);
}

// Names this request to join. It outlives a reload, so a lost reply cannot make two listeners.
function ticket() {
  if (!history.state?.ticket) {
    const parts = Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16));
    history.replaceState({ ticket: parts.join("-") }, "");
  }
  return history.state.ticket;
}

// A play counts once it ends, so a reload in the middle does not use one up.
audio.onended = async () => {
  const { position, plays } = state;
  counting = attempt(() => countPlay(position, plays + 1).finally(refresh));
  refresh();
  await counting;
  counting = null;
  refresh();
};
audio.onplay = audio.onpause = () => state && refresh();
audio.onerror = () => {
  busy = true;
  audio.pause();
  refresh();
  say("This clip could not be played.", () => attempt(() => present(state, false)));
};
byId("play").onclick = () => {
  byId("count").focus({ preventScroll: true }); // Some browsers send no keys from a disabled button.
  play();
};
for (const answer of ANSWERS) {
  byId(answer).onclick = () => {
    const { position } = state;
    const seconds = (performance.now() - shownAt) / 1000;
    say();
    busy = true;
    audio.pause();
    refresh();
    attempt(() => sendAnswer(position, answer, seconds));
  };
}
shortcuts({ " ": "play", y: "yes", n: "no", u: "unclear" });

async function soundCheck() {
  const failed = () => say("The test sound could not be played. Please check your connection and sound.", soundCheck);
  const sound = Object.assign(new Audio("api/sound-check"), { onerror: failed, onstalled: failed });
  try {
    await sound.play();
  } catch {
    return failed();
  }
  say();
  byId("heard").disabled = false;
}

byId("check").onclick = soundCheck;
byId("heard").onchange = byId("agreed").onchange = () => {
  byId("start").disabled = !(byId("heard").checked && byId("agreed").checked);
};
byId("start").onclick = () => {
  byId("start").disabled = true;
  attempt(async () => enter((await json("listeners", { consent: true, ticket: ticket() })).code));
};
byId("return").onsubmit = (event) => {
  event.preventDefault();
  attempt(() => enter(byId("typed").value));
};
// A link with another code loads no new page by itself, and nothing of this listener may stay.
addEventListener("hashchange", () => {
  audio.pause();
  show(null);
  location.reload();
});

await attempt(async () => {
  const study = await json("study");
  byId("consent").textContent = study.consent;
  byId("replays").textContent = study.replays ? `You may play each clip up to ${study.replays + 1} times.` : "Each clip plays once.";
  if (location.hash.length > 1) await enter(location.hash.slice(1));
  else show("welcome");
});
