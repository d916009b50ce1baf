import { attempt, byId, json, pause, say, shortcuts, show } from "./page.js";

// A label stays lit for as long as a double click takes, so the second click finds no new reply.
const LIT_FOR_MS = 500;
const STALE = 409;
let state;

const labelButtons = () => document.querySelectorAll("#case button");
const spoken = (ruling) => ruling.replaceAll("_", " ");

function light(ruling) {
  for (const button of labelButtons()) button.setAttribute("aria-pressed", button.id === ruling);
}

function present(next) {
  state = next;
  byId("controls").disabled = false;
  byId("back").disabled = state.position === 0;
  byId("next").hidden = !state.ruling;
  if (state.position === state.total) return show("done");
  byId("count").textContent = `Reply ${state.position + 1} of ${state.total}`;
  Object.assign(byId("progress"), { max: state.total, value: state.position });
  for (const part of ["question", "expected", "reply"]) byId(part).textContent = state[part];
  byId("given").textContent = state.ruling ? `Your label: ${spoken(state.ruling)}. Press another to change it.` : "";
  light(state.ruling);
  show("case");
  byId("reply").scrollTop = 0;
}

// Runs a step that ends in a new state. Nothing can be pressed meanwhile.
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

byId("back").onclick = () => move(() => json(`review?position=${state.position - 1}`));
byId("next").onclick = () => move(() => json(`review?position=${state.position + 1}`));
shortcuts({ c: "correct", i: "incorrect", b: "back", n: "next" });

await move(async () => {
  const kinds = Object.entries(await json("kinds")).map(([id, meaning]) => {
    const textContent = `${spoken(id)}: ${meaning}`;
    return Object.assign(document.createElement("button"), { id, textContent });
  });
  byId("kinds").replaceChildren(...kinds);
  for (const button of labelButtons()) {
    button.onclick = (event) => {
      if (event.detail <= 1) move(() => label(button.id)); // Not the rest of a slow double click.
    };
  }
  return json("review");
});
