// Parts of a page that load, fail and keep themselves up to date.

import { ask } from "./api.js";
import { empty, fill, h, notice, refill } from "./dom.js";

/** One call, repeated while the tab is visible and somebody listens. */
export class Feed {
  #listeners = new Set();
  #running = false;
  #last;

  constructor(path, everyMs) {
    Object.assign(this, { path, everyMs });
  }

  /** `listener(answer, error)` is called until `signal` aborts. With an error comes the last good answer, if any. */
  listen(signal, listener) {
    this.#listeners.add(listener);
    signal.addEventListener("abort", () => this.#listeners.delete(listener));
    if (this.#last) queueMicrotask(() => this.#last && listener(...this.#last));
    if (!this.#running) this.#run();
  }

  async #run() {
    this.#running = true;
    while (this.#listeners.size) {
      if (!document.hidden || !this.#last) {
        this.#last = await ask(this.path).then((answer) => [answer], (error) => [this.#last?.[0], error]);
        for (const listener of this.#listeners) queueMicrotask(() => listener(...this.#last));
      }
      await new Promise((resume) => setTimeout(resume, this.everyMs));
    }
    this.#running = false;
    this.#last = undefined;
  }
}

export const overview = new Feed("overview", 2000);
export const status = new Feed("status", 4000);

const loading = () => h("div.loading", { role: "progressbar", ariaLabel: "Loading" });

/** An element that is drawn again from each of a feed's answers. In an outage it keeps the last. */
export function live(feed, signal, draw) {
  const element = h("div.stack", loading());
  feed.listen(signal, (answer, error) => {
    // The health line already tells of an overview that fails.
    const told = answer && (feed === overview || error?.status === 0);
    refill(element, error && !told && notice(error.message, "warn"), answer && draw(answer));
  });
  return element;
}

/** An element that shows what `draw` resolves to. It is `ready` once it does, and `reload` draws it again. */
export function loaded(draw) {
  const element = h("div.stack");
  let latest = 0;
  element.reload = async () => {
    const turn = ++latest;
    if (!element.firstChild) fill(element, loading());
    const retry = h("div", h("button", { type: "button", onclick: () => fill(element).reload() }, "Try again"));
    const drawn = await draw().catch((error) => [notice(error.message, "bad"), retry]);
    if (turn === latest) fill(element, drawn);
  };
  element.ready = element.reload();
  return element;
}

/** A form whose buttons wait while `submit(button)` works. What that resolves to, or its failure, shows below. */
export function form(submit, ...children) {
  const outcome = h("div.stack.outcome");
  const element = h("form.stack", children, outcome);
  element.onsubmit = async (event) => {
    event.preventDefault();
    const buttons = [...element.querySelectorAll("button:enabled")];
    for (const button of buttons) button.disabled = true;
    fill(outcome, await submit(event.submitter).catch((error) => notice(error.message, "bad")));
    for (const button of buttons) button.disabled = false;
    outcome.scrollIntoView({ block: "nearest" });
  };
  return element;
}

export const forAdmins = (what) => empty(`${what} needs the admin token. The read-only one sees totals only.`);
