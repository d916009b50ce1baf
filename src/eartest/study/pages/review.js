import { byId, json, shortcuts, show } from "./page.js";

let state;

function present(next) {
  state = next ?? state;
  if (state.position === state.total) return show("done");
  byId("count").textContent = `Reply ${state.position + 1} of ${state.total}`;
  Object.assign(byId("progress"), { max: state.total, value: state.position });
  for (const part of ["question", "expected", "reply"]) byId(part).textContent = state[part];
  show("case");
}

for (const [id, meaning] of Object.entries(await json("kinds"))) {
  const textContent = `${id.replaceAll("_", " ")}: ${meaning}`;
  byId("kinds").append(Object.assign(document.createElement("button"), { id, textContent }));
}
for (const button of document.querySelectorAll("button")) {
  button.onclick = async () => {
    button.blur();
    present(await json("labels", { position: state.position, ruling: button.id }));
  };
}
shortcuts({ c: "correct", i: "incorrect" });
present(await json("review"));
