// Numbers and times for people.

const whole = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const short = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

export const count = (value) => whole.format(value);
export const compact = (value) => short.format(value);
export const rate = (value) => (value > 0 && value < 10 ? value.toFixed(1) : count(value));
export const strength = (value) => value.toFixed(3);
export const percent = (part, all) => (all ? `${((100 * part) / all).toFixed(1)}%` : "–");
export const clock = (ms) => new Date(ms).toLocaleTimeString("en-GB");
export const moment = (ms) => new Date(ms).toLocaleString("sv-SE");
export const words = (name) => name.replaceAll("_", " ");
export const plural = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
export const sum = (values, pick = (value) => value) => values.reduce((total, value) => total + pick(value), 0);

export function bytes(value) {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(value, 1)) / 3));
  return `${(value / 1000 ** power).toFixed(power ? 1 : 0)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

export function age(ms) {
  const units = [[86_400_000, "d"], [3_600_000, "h"], [60_000, "min"]];
  const [size, unit] = units.find(([length]) => ms >= 2 * length) ?? [1000, "s"];
  return `${count(Math.max(0, ms) / size)} ${unit}`;
}
