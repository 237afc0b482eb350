// A chart over time. The SVG stretches to any width, so its labels are HTML around it. The legend
// doubles as the read-out for the step under the pointer, or the one chosen with the arrow keys.

import { h, show, svg } from "../lib/dom.js";

const HEIGHT = 100;

/** The time that was last read out, so that a chart that is drawn again keeps its place. */
let lastRead = "";

/** @typedef {{ label: string, tone: Tone, value: (step: Step) => number | null }} Series */

/** @param {{ title: string, shape: "bars" | "line", steps: Step[], series: Series[], format: (value: number) => string }} chart */
export function chart({ title, shape, steps, series, format }) {
  const totals = steps.map((step) => series.reduce((sum, each) => sum + (each.value(step) ?? 0), 0));
  const top = roundUp(Math.max(...totals));
  const scale = (/** @type {number} */ value) => (value / top) * HEIGHT;
  const timeOf = timeLabeller(steps);
  const cursor = svg("rect", { class: "cursor", x: -1, width: 1, height: HEIGHT });
  const legend = h("div.legend", { "aria-live": "polite" });
  const marks =
    shape === "bars" ? bars(steps, series, scale) : series.map((each) => line(steps, each, scale));
  const plot = h(
    "div.plot",
    {
      tabindex: 0,
      role: "img",
      "aria-label": `${title}. The arrow keys read out each step.`,
      onpointermove,
      onkeydown,
      onfocus: () => choose(steps.findIndex(({ at }) => at === lastRead)),
      onpointerleave: () => choose(-1),
      onblur: () => choose(-1),
    },
    svg(
      "svg",
      { viewBox: `0 0 ${steps.length} ${HEIGHT}`, preserveAspectRatio: "none" },
      [0, HEIGHT / 2, HEIGHT].map((y) => svg("path", { class: "grid", d: `M0 ${y}H${steps.length}` })),
      cursor,
      marks,
    ),
  );
  let chosen = -1;

  /** @param {number} index a step, or -1 for none */
  function choose(index) {
    chosen = Math.min(index, steps.length - 1);
    const step = steps[chosen];
    lastRead = step?.at ?? lastRead;
    cursor.setAttribute("x", `${chosen}`);
    show(
      legend,
      step && h("time", timeOf(step)),
      series.map(({ label, tone, value }) => {
        const reading = step && value(step);
        return h(`span.${tone}`, label, step && h("strong", reading === null ? "–" : format(reading)));
      }),
    );
  }

  /** @param {PointerEvent} event */
  function onpointermove({ clientX }) {
    const { left, width } = plot.getBoundingClientRect();
    choose(Math.max(0, Math.floor(((clientX - left) / width) * steps.length)));
  }

  /** @param {KeyboardEvent} event */
  function onkeydown({ key }) {
    if (key === "ArrowLeft") choose(chosen < 0 ? steps.length - 1 : Math.max(0, chosen - 1));
    if (key === "ArrowRight") choose(chosen + 1);
  }

  choose(-1);
  const ticks = [0, steps.length >> 1, steps.length - 1].map((at) => h("span", timeOf(steps[at])));
  return h(
    "figure.card.padded.chart",
    h("figcaption", h("h2", title), legend),
    h(
      "div.y-axis",
      [top, top / 2, 0].map((value) => h("span", format(value))),
    ),
    plot,
    h("div.x-axis", ticks),
  );
}

/** The next round number whose half is whole too. @param {number} value */
function roundUp(value) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return unit * ([2, 4, 6, 8].find((factor) => unit * factor >= value) ?? 10);
}

/** @param {Step[]} steps @returns {(step: Step) => string} */
function timeLabeller(steps) {
  const hours = (Date.parse(steps[steps.length - 1].at) - Date.parse(steps[0].at)) / 3_600_000;
  const style = new Intl.DateTimeFormat(undefined, {
    weekday: hours > 12 ? "short" : undefined,
    hour: "numeric",
    minute: "2-digit",
  });
  return (step) => style.format(new Date(step.at));
}

/** @param {Step[]} steps @param {Series[]} series @param {(value: number) => number} scale */
function bars(steps, series, scale) {
  return steps.map((step, at) => {
    let y = HEIGHT;
    return series.map(({ tone, value }) => {
      const amount = value(step);
      if (!amount) return null;
      // One failure among thousands must still be seen.
      const height = Math.max(scale(amount), 1);
      y -= height;
      return svg("rect", { class: `bar ${tone}`, x: at + 0.14, width: 0.72, y, height });
    });
  });
}

/** A step without a value leaves a gap; one between two gaps is a dot. @param {Step[]} steps @param {Series} series @param {(value: number) => number} scale */
function line(steps, { tone, value }, scale) {
  const values = steps.map(value);
  const moves = values.map((amount, at) =>
    amount === null ? "" : `${values[at - 1] == null ? "M" : "L"}${at + 0.5} ${HEIGHT - scale(amount)}h0.01`,
  );
  return svg("path", { class: `line ${tone}`, d: moves.join("") });
}
