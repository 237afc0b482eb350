// Modal dialogs. The browser's own element brings focus trapping and Escape.

import { messageOf, Problem } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { button } from "./button.js";
import { code } from "./code.js";

/** @import { Field } from "./fields.js" */

/** @param {string} title @param {Child} content */
function open(title, content) {
  const dialog = h("dialog", { "aria-label": title }, h("h2", title), content);
  dialog.onclose = () => dialog.remove();
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** @param {string} title @param {...Child} content */
export function inform(title, ...content) {
  const dialog = open(
    title,
    h(
      "div.stack",
      content,
      h(
        "footer",
        button("Done", () => dialog.close(), "primary"),
      ),
    ),
  );
}

/** @param {string} title @param {string} secret @param {string} use */
export function revealOnce(title, secret, use) {
  inform(title, h("p.muted", `${use} Copy it now: it is not shown again.`), code(secret));
}

/**
 * Asks for values, or with no fields for consent. A refusal keeps the dialog open with all that was typed.
 * `submit` gets the fields that are filled in; when `editing`, those that changed, with null for a cleared one.
 * @param {{ title: string, about?: string, fields?: Field[], advanced?: Field[], editing?: boolean, verb: string,
 *   danger?: boolean, submit: (values: Record<string, any>) => Promise<unknown> }} form
 */
export function ask({ title, about, fields = [], advanced = [], editing, verb, danger, submit }) {
  const all = [...fields, ...advanced];
  const before = all.map((field) => JSON.stringify(editing ? field.read() : null));
  const error = h("p.notice.bad", { role: "alert", hidden: true });
  const more = h(
    "details",
    h("summary", "More options"),
    h(
      "div.stack",
      advanced.map((field) => field.element),
    ),
  );
  const confirm = h(danger ? "button.danger" : "button.primary", verb);
  const dialog = open(
    title,
    h(
      "form.stack",
      { onsubmit },
      about && h("p.muted", about),
      fields.map((field) => field.element),
      advanced.length > 0 && more,
      error,
      h(
        "footer",
        button("Cancel", () => dialog.close()),
        confirm,
      ),
    ),
  );

  /** @param {SubmitEvent} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (confirm.ariaBusy) return;
    confirm.ariaBusy = "true";
    try {
      const values = all.map((field) => [field.name, field.read()]);
      await submit(
        Object.fromEntries(values.filter(([, value], at) => JSON.stringify(value) !== before[at])),
      );
      dialog.close();
    } catch (problem) {
      report(problem);
    }
    confirm.ariaBusy = null;
  }

  /** @param {unknown} problem */
  function report(problem) {
    const name = problem instanceof Problem && problem.field?.split(/[.[]/)[0];
    const culprit = all.find((field) => field.name === name && !field.element.hidden);
    for (const field of all) field.control.ariaInvalid = `${field === culprit}`;
    Object.assign(error, { hidden: false, textContent: messageOf(problem) });
    if (!culprit) return confirm.parentElement?.before(error);
    if (advanced.includes(culprit)) more.open = true;
    culprit.element.append(error);
    culprit.control.focus();
  }
}
