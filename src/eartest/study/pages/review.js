import { attempt, byId, json, pause, say, shortcuts, show } from "./page.js";

// A label stays lit for as long as a double click takes, so the second click finds no new reply.
const LIT_FOR_MS = 500;
const STALE = 409;
const DIGITS = "1234567890";
const keys = { c: "correct", i: "incorrect", b: "back", n: "next" };
let state;
let moving; // The last move that was asked for.

const labelButtons = () => document.querySelectorAll("#case button");
const spoken = (ruling) => ruling.replaceAll("_", " ");

function light(ruling) {
  for (const button of labelButtons()) button.setAttribute("aria-pressed", button.id === ruling);
}

function present(next) {
  state = next;
  byId("controls").disabled = false;
  byId("back").disabled = state.position === 0;
  byId("next").disabled = !state.ruling;
  byId("reviewer").textContent = `Labels are saved as ${state.reviewer}.`;
  if (state.position === state.total) return show("done");
  byId("count").textContent = `Reply ${state.position + 1} of ${state.total}`;
  Object.assign(byId("progress"), { max: state.total, value: state.position });
  for (const part of ["question", "expected", "reply"]) byId(part).textContent = state[part];
  byId("given").textContent = state.ruling ? `Your label: ${spoken(state.ruling)}. Press another to change it.` : "";
  light(state.ruling);
  show("case");
  byId("reply").scrollTop = 0;
}

// Runs a step that ends in a new state. No label can be pressed meanwhile.
function move(step) {
  say();
  byId("controls").disabled = true;
  return attempt(async () => present(await step()));
}

async function label(ruling) {
  light(ruling);
  const { position, key } = state;
  try {
    const [next] = await Promise.all([json("labels", { position, key, ruling }), pause(LIT_FOR_MS)]);
    return next;
  } catch (error) {
    if (error.status !== STALE) throw error;
    const [current] = await Promise.all([json("review"), pause(LIT_FOR_MS)]);
    say(error.message);
    return current;
  }
}

// It waits its turn, so that two quick presses go two replies.
function turn(by) {
  moving = moving.then(() => move(() => json(`review?position=${Math.max(state.position + by, 0)}`)));
}

function kindButton([id, meaning], place) {
  const key = id === "other" ? "o" : DIGITS[place];
  keys[key] = id;
  const button = Object.assign(document.createElement("button"), { id });
  button.append(Object.assign(document.createElement("kbd"), { textContent: key?.toUpperCase() }), ` ${spoken(id)}: ${meaning}`);
  return button;
}

byId("back").onclick = () => turn(-1);
byId("next").onclick = () => turn(1);
shortcuts(keys);

moving = move(async () => {
  byId("kinds").replaceChildren(...Object.entries(await json("kinds")).map(kindButton));
  for (const button of labelButtons()) {
    button.onclick = (event) => {
      if (event.detail <= 1) moving = move(() => label(button.id)); // Not the rest of a slow double click.
    };
  }
  return json("review");
});
