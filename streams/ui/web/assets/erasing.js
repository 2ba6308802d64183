// The form that erases devices, and its receipt.

import { ask } from "./api.js";
import { field, h, notice, table } from "./dom.js";
import { plural } from "./format.js";
import { form } from "./live.js";

const DEVICES_SHOWN = 100;
const HELD = { true: "yes", false: "no", null: "unknown" };

/** Green only if every id was held: an id that was not may have been mistyped. */
function receipt({ devices, notes, erased, found }) {
  const rows = devices.slice(0, DEVICES_SHOWN).map((one) => [h("code", one.device), HELD[one.found]]);
  return [
    notice(notes.join(" "), found === erased ? "good" : "warn"),
    table(["Key", "Was held"], rows),
    devices.length > DEVICES_SHOWN && h("p.muted", `These are the first ${DEVICES_SHOWN}.`),
  ];
}

export function erasing() {
  const input = h("textarea", { required: true, rows: 3, spellcheck: false, autocomplete: "off" });
  const asGiven = h("input", { type: "checkbox" });
  async function submit() {
    const ids = input.value.split("\n").map((line) => line.trim()).filter(Boolean);
    if (!confirm(`Erase the devices on ${plural(ids.length, "line")} for good? This cannot be undone.`)) return null;
    const answer = await ask("forget", { ids, as_given: asGiven.checked });
    input.value = "";
    asGiven.checked = false;
    return receipt(answer);
  }
  return form(submit,
    field("Raw ids to forget, one a line", input),
    h("label.check", asGiven, "Take them as given, even if they look like digests, keys or several ids"),
    h("div", h("button.danger", "Forget")),
  );
}
