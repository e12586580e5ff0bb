// A text field that is saved as it is typed. Text that cannot be saved stays, and says why.

import { byId, html } from "./dom.js";
import { setDraft, state } from "./store.js";

// `tidy` gives text in the form that `stored` does. `save` returns the problem, if there is one.
export function textField(key, attributes, { stored, tidy, save }) {
  const input = html("input", { spellcheck: false, autocomplete: "off", maxlength: 80, ...attributes });
  const note = html("p", { class: "problem" });
  let [typing, isTyping] = [null, false];
  input.addEventListener("focus", () => (typing = crypto.randomUUID()));
  input.oninput = () => {
    isTyping = true;
    const problem = save(tidy(input.value), typing);
    setDraft(key, problem && { text: input.value, problem });
    isTyping = false;
    draw();
  };
  input.onblur = () => input.value.trim() || setDraft(key, null);
  input.onkeydown = (event) => {
    if (event.isComposing) return;
    if (event.key === "Escape") setDraft(key, null);
    if (event.key === "Escape" || (event.key === "Enter" && !state.drafts.has(key)))
      byId("stage").focus({ preventScroll: true });
  };

  function draw() {
    if (isTyping) return;
    const draft = state.drafts.get(key);
    const text = draft?.text ?? stored();
    if (tidy(input.value) !== tidy(text)) input.value = text;
    input.setAttribute("aria-invalid", Boolean(draft));
    note.textContent = draft ? `Not saved. ${draft.problem.replace("\n", " ")}` : "";
  }

  return { input, note, draw };
}
