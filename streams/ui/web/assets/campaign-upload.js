// The form that turns a customer list into a campaign, or changes a campaign's lists.

import { ask, base64, choices, download } from "./api.js";
import { review, withdrawing } from "./campaign-review.js";
import { ABOUT_PRESETS } from "./campaign-settings.js";
import { choice, field, figure, fill, h, notice } from "./dom.js";
import { count } from "./format.js";
import { form } from "./live.js";

const SAMPLE = "demo/customers.csv";
const KEEP = "default or unchanged";
const COUNTS = { read: "Rows read", invalid: "Invalid", duplicate: "Repeated", seen: "Seen in the window", linked: "With neighbours" };

function counts(answer) {
  return answer.read > 0 && [
    h("div.figures", Object.entries(COUNTS).map(([name, title]) => figure(title, count(answer[name])))),
    answer.invalid > 0 && h("p.muted", `The first invalid lines: ${answer.invalid_lines.join(", ")}.`),
    !answer.seen && notice("None of these ids has been seen in the window. They add nobody unless they appear.", "warn"),
  ];
}

/** The last receipt outlasts a reload. It holds counts, and no ids. */
const lastReceipt = {
  get: () => JSON.parse(sessionStorage.getItem("receipt")),
  set: (answer) => sessionStorage.setItem("receipt", JSON.stringify(answer)),
};

function receipt(answer) {
  return h("div.stack", { id: "receipt" },
    h("h2", "Receipt"),
    h("p", `At this upload, ${answer.campaign} came to ${count(answer.seeds)} seeds and ${count(answer.excluded)} exclusions.`),
    counts(answer),
    answer.notes.map((note) => notice(note, "warn")),
  );
}

export async function uploadForm(session, chosen, onChanged) {
  const name = h("input", { required: true, maxLength: 100, value: chosen ?? "", placeholder: "spring-sale" });
  const [file, excluded] = [0, 1].map(() => h("input", { type: "file" }));
  const selects = { preset: ["lookalikes", "household"], metric: await choices("metric"), timing: await choices("timing") };
  const inputs = Object.entries(selects).map(([setting, values]) => choice([KEEP, ...values], KEEP, { name: setting }));
  const top = h("input", { type: "number", min: 0, placeholder: "10" });
  const replace = choice(["add to them", "replace them"]);
  const kept = lastReceipt.get();
  const shown = h("div.stack.outcome", kept && kept.campaign === chosen && receipt(kept));

  async function submit() {
    if (!file.files[0] && !excluded.files[0]) throw new Error("Choose a customer list, or a list to exclude.");
    const settings = Object.fromEntries(inputs.filter(({ value }) => value !== KEEP).map((one) => [one.name, one.value]));
    const seed = { ...settings, campaign: name.value, top: top.value ? top.valueAsNumber : null, replace: replace.selectedIndex === 1 };
    const [list, exclusions] = await Promise.all([file, excluded].map(({ files: [one] }) => one && base64(one)));
    const upload = (more) => ask("campaigns/upload", { seed: { ...seed, ...more }, file: list, exclude_file: exclusions });

    async function make(version) {
      const answer = await upload({ if_version: version });
      file.value = excluded.value = top.value = "";
      for (const select of [...inputs, replace]) select.selectedIndex = 0;
      name.value = answer.campaign;
      lastReceipt.set(answer);
      fill(shown, receipt(answer));
      return onChanged(answer);
    }

    fill(shown);
    const tried = await upload({ dry_run: true });
    // A new campaign from a list that matches can spoil nothing, so there is nothing to ask.
    if (tried.created && tried.seen) return make(tried.version);
    const taken = !tried.created && notice(`${tried.campaign} exists already, and this changes it. For a new campaign, give another name.`);
    return review(tried, make, [taken, counts(tried)]);
  }

  async function useSample() {
    const files = new DataTransfer();
    files.items.add(new File([await ask(SAMPLE)], "customers.csv"));
    file.files = files.files;
    name.value ||= "customers";
    file.form.requestSubmit();
  }

  return withdrawing(form(submit,
    h("div.row",
      field("Customer list: CSV, JSON or one device id a line", file, "grow"),
      field("People never to target, if any", excluded, "grow"),
      field("Campaign", name, "grow"),
    ),
    h("div.row",
      ["Preset", "Metric", "Timing"].map((title, at) => field(title, inputs[at])),
      field("Top per seed", top),
      field("If it has seeds", replace),
    ),
    h("p.muted", ABOUT_PRESETS),
    h("div.row",
      h("button.primary", "Upload seeds"),
      session.demo && [
        h("button", { type: "button", onclick: useSample }, "Use the sample list"),
        h("button", { type: "button", onclick: async () => download(await ask(SAMPLE), "customers.csv") }, "Download the sample"),
      ],
    ),
    shown,
  ));
}
