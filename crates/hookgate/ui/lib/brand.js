// The operator's name, logo and colour in the portal.

import { h } from "./dom.js";

/** Against white or black. The pages' surfaces are a little off those, so this is more than the 4.5 that text needs. */
const [CONTRAST_ON_WHITE, CONTRAST_ON_BLACK] = [6, 8];
const LOGO = "portal/logo";

/** @typedef {number[]} Rgb */

/** The browser reads the colour, so any that CSS knows will do. @param {string} color @returns {Rgb} */
function rgbOf(color) {
  const canvas = /** @type {CanvasRenderingContext2D} */ (h("canvas").getContext("2d"));
  canvas.fillStyle = color;
  return (`${canvas.fillStyle}`.match(/\w\w/g) ?? []).slice(0, 3).map((pair) => parseInt(pair, 16));
}

/** WCAG's relative luminance. @param {Rgb} rgb */
function luminance(rgb) {
  const [red, green, blue] = rgb
    .map((part) => part / 255)
    .map((part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4));
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
}

/** @param {Rgb} rgb */
const onWhite = (rgb) => 1.05 / (luminance(rgb) + 0.05);
/** @param {Rgb} rgb */
const onBlack = (rgb) => (luminance(rgb) + 0.05) / 0.05;
/** @param {Rgb} rgb */
const css = (rgb) => `rgb(${rgb.map(Math.round).join(" ")})`;

/** Moves a colour towards black (0) or white (255) until it is readable. @param {Rgb} rgb @param {number} goal @param {(rgb: Rgb) => boolean} isReadable */
function shaded(rgb, goal, isReadable) {
  while (!isReadable(rgb)) rgb = rgb.map((part) => part + (goal - part) * 0.04);
  return css(rgb);
}

/** Buttons get the colour itself. Links get the nearest shades that can be read in light and dark. @param {Brand} brand */
export function applyBrand({ color, has_logo }) {
  if (has_logo) document.querySelector("link[rel=icon]")?.setAttribute("href", LOGO);
  if (!color) return;
  const rgb = rgbOf(color);
  const light = shaded(rgb, 0, (shade) => onWhite(shade) >= CONTRAST_ON_WHITE);
  const dark = shaded(rgb, 255, (shade) => onBlack(shade) >= CONTRAST_ON_BLACK);
  const { style } = document.documentElement;
  style.setProperty("--accent", `light-dark(${light}, ${dark})`);
  style.setProperty("--button", css(rgb));
  style.setProperty("--on-button", onWhite(rgb) >= 4.5 ? "#fff" : "#000");
}

/** @param {Brand} brand */
export const brandMark = ({ name, has_logo }) =>
  h("div.brand", has_logo && h("img", { src: LOGO, alt: "" }), name || "Webhooks");
