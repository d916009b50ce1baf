import { attempt, blob, byId, json, say, shortcuts, show } from "./page.js";

const ANSWERS = ["yes", "no", "unclear"];
const ANSWERED_ELSEWHERE = "That clip was already answered in another tab or on another device.";
const PLAYED_ELSEWHERE = "That clip's plays were used up in another tab or on another device.";
const UNKNOWN_CODE = 404;
const NOT_DUE = 409;
const STILL_WAITING_MS = 3000; // After a longer wait for the server, the listener may have left.
const audio = byId("audio");
let code, state;
let begunAt = null; // When this clip was first played, so that a break before it is not timed.
let busy = false; // A clip is being fetched, a play asked for, or an answer sent.
let mayPlay = false; // The server has counted a play, which has not reached its end.
let mayAnswer = false;

// Names a play that was asked for and has not sounded. It outlives a reload, so none is lost.
const unheardPlay = () => (history.state?.position === state.position ? history.state.play : undefined);

function playLabel(left) {
  if (!audio.paused) return "Playing…";
  if (mayPlay && audio.currentTime > 0) return "Resume";
  return mayPlay || unheardPlay() || !state.plays ? "Play" : `Play again (${left} left)`;
}

function refresh() {
  const left = Math.max(state.most_plays - state.plays, 0);
  const isSpent = !left && !mayPlay && !unheardPlay();
  byId("play").disabled = busy || !audio.paused || isSpent;
  byId("play-label").textContent = playLabel(left);
  byId("spent").hidden = !isSpent;
  for (const answer of ANSWERS) byId(answer).disabled = busy || !mayAnswer;
}

async function present(next) {
  state = next;
  audio.pause();
  mayPlay = false;
  mayAnswer = state.plays > (unheardPlay() ? 1 : 0);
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
  begunAt = mayAnswer ? performance.now() : null;
  busy = false;
  refresh();
}

// Another tab has gone further than this one.
function catchUp(next) {
  const kept = next.earlier_answer ? ` The first answer, “${next.earlier_answer}”, stands.` : "";
  say(ANSWERED_ELSEWHERE + kept);
  return present(next);
}

function sound() {
  // A browser may want another press of Play. A clip that cannot be played ends up in `onerror`.
  audio.play().catch(() => {});
}

// The server counts a play before it sounds, so that no reload or second tab gives a free one.
async function askToPlay() {
  const { position } = state;
  const play = unheardPlay() ?? 1 + crypto.getRandomValues(new Uint32Array(1))[0];
  history.replaceState({ position, play }, "");
  const askedAt = Date.now();
  const next = await json(`listeners/${code}/plays`, { position, play });
  if (next.position !== position) return catchUp(next);
  state = next;
  mayPlay = next.may_play;
  busy = Boolean(audio.error);
  if (mayPlay) {
    audio.currentTime = 0;
    if (Date.now() - askedAt < STILL_WAITING_MS && !document.hidden) sound();
  } else {
    history.replaceState(null, "");
    begunAt ??= performance.now();
    mayAnswer = true;
    say(PLAYED_ELSEWHERE);
  }
  refresh();
}

async function sendAnswer(position, answer, seconds) {
  const next = await json(`listeners/${code}/answers`, { position, answer, seconds });
  const isNext = next.position === position + 1 && !next.earlier_answer;
  await attempt(() => (isNext ? present(next) : catchUp(next)));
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
  history.replaceState(location.hash === "#" + code ? history.state : null, "", "#" + code);
  byId("code").textContent = code;
  await present(next);
}

// Names this request to join. It outlives a reload, so a lost reply cannot make two listeners.
function ticket() {
  if (!history.state?.ticket) {
    const parts = Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16));
    history.replaceState({ ticket: parts.join("-") }, "");
  }
  return history.state.ticket;
}

audio.onplaying = () => {
  if (!mayPlay) return;
  history.replaceState(null, "");
  begunAt ??= performance.now();
};
audio.onended = () => {
  mayPlay = false;
  mayAnswer = true;
  refresh();
};
// A headset or a lock screen may pause a play and resume it, but not start or rewind one.
audio.onplay = () => (mayPlay ? refresh() : audio.pause());
audio.onpause = () => audio.ended || refresh();
for (const action of ["seekto", "seekbackward"]) navigator.mediaSession?.setActionHandler(action, () => {});
audio.onerror = () => {
  busy = true;
  audio.pause();
  refresh();
  say("This clip could not be played.", () => attempt(() => present(state)));
};
byId("play").onclick = () => {
  byId("count").focus({ preventScroll: true }); // Some browsers send no keys from a disabled button.
  if (mayPlay) return sound();
  say();
  busy = true;
  refresh();
  attempt(askToPlay);
};
for (const answer of ANSWERS) {
  byId(answer).onclick = () => {
    const { position } = state;
    const seconds = (performance.now() - begunAt) / 1000;
    say();
    busy = true;
    mayPlay = false;
    audio.pause();
    refresh();
    attempt(() => sendAnswer(position, answer, seconds));
  };
}
shortcuts({ " ": "play", y: "yes", n: "no", u: "unclear" });
byId("leave").onclick = () => confirm(`Leave this test? To come back, you will need your code: ${code}`);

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
