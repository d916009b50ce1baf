export const byId = (id) => document.getElementById(id);

export function show(section) {
  for (const other of document.querySelectorAll("section")) other.hidden = other.id !== section;
}

// Waits out a server that is restarting. Sending again is safe: the server ignores what it already has.
export async function call(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  for (;;) {
    const response = await fetch("api/" + path, body ? post : {}).catch(() => null);
    if (response?.ok) {
      byId("problem").textContent = "";
      return response;
    }
    const detail = response && (await response.json().catch(() => ({}))).detail;
    byId("problem").textContent = typeof detail === "string" ? detail : "Waiting for the server. Nothing is lost.";
    if (response && response.status < 500) return null;
    await new Promise((resolve) => setTimeout(resolve, 1000));
  }
}

export const json = async (path, body) => (await call(path, body))?.json();

export function shortcuts(buttons) {
  document.addEventListener("keydown", (event) => {
    const button = byId(buttons[event.key.toLowerCase()]);
    if (!button?.offsetParent || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    button.click();
  });
}
