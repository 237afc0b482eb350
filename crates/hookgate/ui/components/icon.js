import { svg } from "../lib/dom.js";

/** Strokes on a 20 × 20 grid. @type {Record<string, string>} */
const STROKES = {
  overview: "M4 16v-5M10 16V4M16 16V8",
  tail: "M2 10h3.5L8 4l4 12 2.5-6H18",
  message: "M3 5h14v10H3zM3 6l7 5 7-5",
  delivery: "M17 3 3 8.5l6 2.5 2.5 6zM9 11l8-8",
  endpoint: "M10 3a7 7 0 1 0 0 14 7 7 0 0 0 0-14M10 8a2 2 0 1 0 0 4 2 2 0 0 0 0-4",
  dead: "M10 3 2.5 16.5h15zM10 8.5v3M10 14v.01",
  source: "M10 3v8M7 8l3 3 3-3M3 12v4h14v-4",
  event: "M11 2.5 4.5 11H10l-1 6.5L15.5 9H10z",
  tenant: "M4 17V3h8v14M12 8h4v9M2 17h16M7 7h2M7 11h2",
  key: "M6.5 10a3.5 3.5 0 1 0 0 7 3.5 3.5 0 0 0 0-7M9 11l7.5-7.5M14 6l2.5 2.5",
  portal: "M8 4H4v12h12v-4M12 3h5v5M17 3l-7 7",
  search: "M9 3.5a5.5 5.5 0 1 0 0 11 5.5 5.5 0 0 0 0-11M13 13l4 4",
  task: "M10 3a7 7 0 1 0 0 14 7 7 0 0 0 0-14M10 6v4l2.5 2",
  type: "M3 3h6.5l7.5 7.5-6.5 6.5L3 9.5zM6.5 6.5v.01",
  audit: "M5 3h10v14H5zM8 7h4M8 10h4M8 13h2",
  erase: "M4 6h12M8 6V3.5h4V6M5.5 6l.7 11h7.6l.7-11",
  check: "M4 10.5l4 4 8-9",
  menu: "M3 5h14M3 10h14M3 15h14",
};

/** @param {string} name */
export const icon = (name) =>
  svg(
    "svg",
    { class: "icon", viewBox: "0 0 20 20", "aria-hidden": "true" },
    svg("path", { d: STROKES[name] }),
  );
