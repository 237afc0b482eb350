// Modal dialogs. Each belongs to a visit: it names the visit's tenant, and closes when the page is left.
// The browser's own element brings focus trapping and Escape.

import { messageOf, Problem } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { withLocalTimes } from "../lib/format.js";
import { noteVisiblePart } from "../lib/frame.js";
import { ALL_TENANTS } from "../lib/visit.js";
import { button, unlessBusy } from "./button.js";
import { code } from "./code.js";
import { icon } from "./icon.js";
import { toast } from "./toast.js";

/** @import { Field } from "./fields.js" */

/** `tenant` stands in for the visit's, for an object in a view of all tenants. Null names none. @typedef {{ title: string, tenant?: Child }} Subject */

/** @param {Child} tenant */
export const tenantName = (tenant) =>
  tenant === ALL_TENANTS ? h("strong", "All tenants") : ["Tenant ", h("strong", tenant)];

/** @param {Visit} visit @param {Subject} subject @param {Child} content */
function open(visit, { title, tenant = visit.tenant }, content) {
  const name = typeof tenant === "string" ? tenantName(tenant) : tenant;
  const header = h("header", h("h2", title), name && h("p.owner", icon("tenant"), h("span", name)));
  const dialog = h("dialog", { "aria-label": title }, header, content);
  function close() {
    visit.signal.removeEventListener("abort", close);
    dialog.close();
    dialog.remove();
  }
  dialog.onclose = close;
  visit.signal.addEventListener("abort", close);
  noteVisiblePart(dialog);
  document.body.append(dialog);
  dialog.showModal();
  return { close, isOpen: () => dialog.open };
}

/** @param {Visit} visit @param {Subject} subject @param {Child} content */
function openWithDone(visit, subject, content) {
  const done = button("Done", () => dialog.close(), "primary");
  const dialog = open(visit, subject, h("div.stack", content, h("footer", done)));
}

/** @param {Visit} visit @param {Subject} subject @param {...Child} content */
export function inform(visit, subject, ...content) {
  if (!visit.signal.aborted) openWithDone(visit, subject, content);
}

/**
 * Shows a new secret, even if its page was left before the reply came, since there is no second chance.
 * @param {Visit} visit @param {Subject & { secret: string, use: string, note?: Child }} parts
 */
export function revealOnce(visit, { secret, use, note, ...subject }) {
  openWithDone(visit, subject, [
    h("p.muted", `${use} Copy it now: it is not shown again.`),
    code(secret),
    note,
  ]);
}

/**
 * Asks for values, or with no fields for consent. A refusal keeps the dialog open with all that was typed.
 * `submit` gets the fields that are filled in; when `editing`, those that changed, with null for a cleared one.
 * `within` names the API's object that has these fields. `submit` can show how far a task has come with `progress`.
 * @param {Visit} visit
 * @param {Subject & { about?: string, fields?: Field[], advanced?: Field[], details?: Child, editing?: boolean,
 *   within?: string, verb: string, danger?: boolean,
 *   submit: (values: Record<string, any>, progress: (verb: string) => (done: number) => void) => Promise<unknown> }} form
 */
export function ask(
  visit,
  { about, fields = [], advanced = [], details, editing, within, verb, danger, submit, ...subject },
) {
  if (visit.signal.aborted) return;
  const all = [...fields, ...advanced];
  const before = all.map((field) => JSON.stringify(editing ? field.read() : null));
  const error = h("p.notice.bad", { role: "alert", hidden: true });
  const count = h("span");
  // A task does not know its size beforehand, so the bar has no value.
  const status = h(
    "p.notice.info",
    { role: "status", hidden: true },
    count,
    h("progress", { "aria-label": "Working" }),
  );
  const progress = (/** @type {string} */ verb) => (/** @type {number} */ done) => {
    count.textContent = `${done.toLocaleString()} ${verb} so far. The work goes on if you close this.`;
    status.hidden = false;
  };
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
    visit,
    subject,
    h(
      "form.stack",
      { onsubmit },
      about && h("p.muted", about),
      fields.map((field) => field.element),
      details,
      advanced.length > 0 && more,
      status,
      error,
      h(
        "footer",
        button("Cancel", () => dialog.close()),
        confirm,
      ),
    ),
  );

  /** @param {SubmitEvent} event */
  function onsubmit(event) {
    event.preventDefault();
    unlessBusy(confirm, async () => {
      const values = all.map((field) => [field.name, field.read()]);
      await submit(
        Object.fromEntries(values.filter(([, value], at) => JSON.stringify(value) !== before[at])),
        progress,
      );
      dialog.close();
    }).catch(report);
  }

  /** @param {unknown} problem */
  function report(problem) {
    status.hidden = true;
    const inner = (/** @type {string} */ text) => (within ? text.replaceAll(`${within}.`, "") : text);
    const name = problem instanceof Problem && inner(problem.field ?? "").split(/[.[]/)[0];
    const culprit = all.find((field) => field.name === name && !field.element.hidden);
    const message = inFormsWords(inner(messageOf(problem)), all);
    if (!dialog.isOpen()) return toast(`${subject.title}: ${message}`, "bad");
    for (const field of all) field.control.ariaInvalid = `${field === culprit}`;
    Object.assign(error, { hidden: false, textContent: message });
    if (!culprit) return confirm.parentElement?.before(error);
    if (advanced.includes(culprit)) more.open = true;
    culprit.element.append(error);
    culprit.control.focus();
  }
}

/** The API says `retry.max_attempts: …`, names other fields in its text, and gives times in UTC. @param {string} message @param {Field[]} fields */
function inFormsWords(message, fields) {
  const labels = new Map(
    fields.flatMap((field) => [field, ...(field.parts ?? [])]).map(({ name, label }) => [name, label]),
  );
  const labelled = message
    .replace(/^(\w+)(?:\[\d+\])?(?:\.([^:]+))?:/, (whole, name, part) => {
      const field = fields.find((each) => each.name === name);
      const inner = field?.parts?.find((each) => each.name === part)?.label ?? part;
      return field ? `${field.label}${part ? ` (${inner})` : ""}:` : whole;
    })
    // A name that is also a word, such as `secret`, counts only between backticks.
    .replace(/`(\w+)`|\b([a-z]+_[a-z_]+)\b/g, (whole, quoted, bare) =>
      labels.has(quoted ?? bare) ? `“${labels.get(quoted ?? bare)}”` : whole,
    );
  return withLocalTimes(labelled);
}
