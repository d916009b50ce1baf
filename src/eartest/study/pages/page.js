const WAITING = "Waiting for the server. Nothing is lost, and this page keeps trying.";
const RETRY_AFTER_MS = 1000;
const SLOW_AFTER_MS = 5000;
const FIRST_PATIENCE_MS = 15000;

export const byId = (id) => document.getElementById(id);
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

// Shows a section from its top. Focus leaves the last button, so that no key presses it again.
export function show(section) {
  for (const other of document.querySelectorAll("section")) other.hidden = other.id !== section;
  byId("count").focus({ preventScroll: true });
  scrollTo(0, 0);
}

// Puts a message in view, with a button if there is something to try again. No text clears it.
export function say(text = "", retry = null) {
  byId("notice").hidden = !text;
  byId("problem").textContent = text;
  byId("retry").hidden = !retry;
  byId("retry").onclick = () => {
    say();
    retry();
  };
}

// The server has answered, and asking again would not change its answer.
class Refusal extends Error {
  constructor(status, detail) {
    super(detail ?? `The server refused that (error ${status}).`);
    this.status = status;
  }
}

// Runs a step. If the step fails, the page says why and offers it again.
export async function attempt(step) {
  try {
    await step();
  } catch (error) {
    say(error.message, () => attempt(step));
  }
}

// Waits out a restart or a lost connection. Sending again is safe: the server knows a repeat.
async function call(path, body, read) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  let patience = FIRST_PATIENCE_MS;
  let excuse = null;
  const slow = setTimeout(() => say((excuse ??= WAITING)), SLOW_AFTER_MS);
  try {
    for (;;) {
      const signal = AbortSignal.timeout(patience);
      let detail = null;
      try {
        const response = await fetch("api/" + path, { ...(body && post), signal });
        if (response.ok) return await read(response);
        detail = await detailOf(response);
        if (response.status < 500) throw new Refusal(response.status, detail);
      } catch (error) {
        if (error instanceof Refusal) throw error;
        if (signal.aborted) patience *= 2; // The line may be slow and not dead.
      }
      excuse = detail ?? WAITING;
      say(excuse);
      await pause(RETRY_AFTER_MS);
    }
  } finally {
    clearTimeout(slow);
    if (byId("problem").textContent === excuse) say();
  }
}

async function detailOf(response) {
  const { detail } = await response.json().catch(() => ({}));
  return typeof detail === "string" ? detail : null;
}

export const json = (path, body) => call(path, body, (response) => response.json());
export const blob = (path) => call(path, null, (response) => response.blob());

export function shortcuts(buttons) {
  document.addEventListener("keydown", (event) => {
    const button = byId(buttons[event.key.toLowerCase()]);
    if (!button?.offsetParent || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === " " && event.target.matches("button:enabled")) return; // Space presses that one.
    event.preventDefault();
    if (!event.repeat) button.click();
  });
}
