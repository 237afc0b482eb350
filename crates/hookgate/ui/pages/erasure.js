// Erasing everything that mentions one person. The text never goes into the address, where it would stay.

import { button } from "../components/button.js";
import { ask, inform } from "../components/dialog.js";
import { textField } from "../components/fields.js";
import { empty, heading } from "../components/layout.js";
import { toast } from "../components/toast.js";
import { h } from "../lib/dom.js";
import { plural } from "../lib/format.js";

/** @param {number} count */
const payloads = (count) => plural(count, "message or event", "messages and events");

/** @param {Visit} visit */
export const erasurePage = (visit) => [
  heading("Erasure", { about: "For a person who asks to be forgotten." }),
  visit.acrossTenants
    ? empty("tenant", "Choose a tenant first", "An erasure works on one tenant at a time.")
    : empty(
        "erase",
        "Erase all that mentions someone",
        "Give a text that only their payloads have, such as an email address. You see how many match before anything is erased.",
        button("Start an erasure", () => count(visit), "primary"),
      ),
];

/** @param {Visit} visit */
function count(visit) {
  ask(visit, {
    title: "Find what to erase",
    fields: [
      textField("containing", "Text in the payload", "", { required: true, hint: "Its letter case counts." }),
    ],
    verb: "Count",
    async submit({ containing }, progress) {
      const found = await visit.api.runTask(
        "POST",
        "/erasures",
        { body: { containing, dry_run: true } },
        progress("found"),
      );
      if (found) return erase(visit, containing, found);
      inform(
        visit,
        { title: "Nothing matches" },
        h("p.muted", `No message or event contains “${containing}”.`),
      );
    },
  });
}

/** @param {Visit} visit @param {string} containing @param {number} found */
function erase(visit, containing, found) {
  ask(visit, {
    title: `Erase ${payloads(found)}?`,
    about: `Each one that contains “${containing}” is removed for good, with its deliveries, attempts and dead letters.`,
    verb: "Erase",
    danger: true,
    async submit(_, progress) {
      const erased = await visit.api.runTask(
        "POST",
        "/erasures",
        { body: { containing } },
        progress("erased"),
      );
      toast(`${payloads(erased)} erased`);
    },
  });
}
