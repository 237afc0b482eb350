// The catalogue of event types, which all tenants share.

import { button, changeButton } from "../components/button.js";
import { body } from "../components/code.js";
import { ask } from "../components/dialog.js";
import { checkField, jsonField, textField } from "../components/fields.js";
import { choiceFilter, emptyList, filterBar, textFilter } from "../components/filters.js";
import { badge, link } from "../components/labels.js";
import { card, empty, heading, linkButton, notice, section } from "../components/layout.js";
import { live } from "../components/live.js";
import { table } from "../components/table.js";
import { toast } from "../components/toast.js";
import { path } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { parsePayload } from "../lib/json.js";
import { schemaFields } from "../lib/schema-fields.js";
import { ALL_TENANTS } from "../lib/visit.js";
import { historySection, loadHistory } from "./audit.js";
import { familyOf, listTypes, readType } from "./catalogue.js";
import { sendExample } from "./examples.js";

/** The catalogue rarely changes. */
const EVERY_MS = 15_000;

/** @param {EventType} type */
const stateBadge = ({ archived, deprecated }) =>
  archived ? badge("archived") : deprecated && badge("deprecated");

/** @type {import("../components/table.js").Columns<EventType>} */
const typeColumns = {
  "Event type": (type, visit) => [
    link(visit, type.name, path`/event-types/${type.name}`),
    " ",
    stateBadge(type),
  ],
  Description: ({ description }) => description && h("span.wrap.muted", description),
};

/** @type {import("../components/table.js").Columns<import("../lib/schema-fields.js").SchemaField>} */
const fieldColumns = {
  Field: ({ path, required }) => [h("code.name", path), required && h("span.note", "required")],
  Type: ({ type }) => h("span.wrap.muted", type),
  Description: ({ description }) => description && h("span.wrap", description),
};

/** @param {Visit} visit */
export async function eventTypesPage(visit) {
  const { editCatalogue } = visit.can;
  const filters = {
    q: visit.query.q?.toLowerCase(),
    archived: !visit.isPortal && visit.query.show === "archived",
  };
  const create = (/** @type {string} */ label) =>
    editCatalogue && button(label, () => createType(visit), "primary");
  const none = empty(
    "type",
    "No event types are listed",
    visit.isPortal
      ? "An endpoint gets every event unless you name some. Its deliveries show which types there are."
      : "List what you send, with examples, and your customers can pick from it in the portal.",
    create("Add the first event type"),
  );
  /** @param {EventType[]} types */
  function draw(types) {
    const found = types.filter(({ name, description }) =>
      `${name} ${description ?? ""}`.toLowerCase().includes(filters.q ?? ""),
    );
    if (!found.length) return emptyList(visit, filters, none);
    const families = [...Map.groupBy(found, familyOf)].sort(([a], [b]) => Number(!a) - Number(!b));
    return h(
      "div.stack.catalogue",
      families.map(([family, members]) => section(family || "Others", table(visit, typeColumns, members))),
    );
  }
  return [
    heading("Event types", {
      about: visit.isPortal
        ? "What your endpoints can receive."
        : "What you send. All tenants share this catalogue.",
      actions: create("New event type"),
    }),
    filterBar(
      visit,
      !visit.isPortal && choiceFilter(visit, "show", { Current: "", Archived: "archived" }),
      textFilter(visit, "q", "Name or description"),
    ),
    await live(visit, { everyMs: EVERY_MS, load: () => listTypes(visit, filters.archived), draw }),
  ];
}

/** @param {Visit} visit */
export const eventTypePage = (visit) =>
  live(visit, {
    everyMs: EVERY_MS,
    // The catalogue's entries belong to no tenant.
    load: () =>
      Promise.all([
        readType(visit, visit.id),
        visit.can.switchTenant ? loadHistory(visit, "event_type", ALL_TENANTS) : null,
      ]),
    draw: ([type, entries]) => [view(visit, type), historySection(visit, entries)],
  });

/** @param {Visit} visit @param {EventType & { exampleText: string }} type */
function view(visit, type) {
  const { name, description, schema, exampleText, archived, deprecated } = type;
  const fields = schemaFields(schema);
  const example = exampleText
    ? [
        body(exampleText),
        h("p.hint", "This is the event’s data. An endpoint’s format may put it in an envelope."),
      ]
    : card(h("p.muted", "This type has no example."));
  return [
    heading(name, {
      back: ["Event types", visit.href("/event-types")],
      badge: stateBadge(type),
      about: description,
      actions: [
        visit.can.editCatalogue && changes(visit, type),
        visit.can.resend &&
          !visit.acrossTenants &&
          !archived &&
          button("Send an example", () => sendExample(visit, name), "primary"),
      ],
    }),
    deprecated &&
      !archived &&
      notice("warn", "This type is deprecated", "It may stop being sent, so build nothing new on it."),
    section("Example", example, linkButton(visit, "Its deliveries", "/deliveries", { event_type: name })),
    fields.length > 0 && section("Fields", h("div.catalogue", table(visit, fieldColumns, fields))),
    schema != null &&
      h("details.stack", { "data-key": "schema" }, h("summary", "JSON Schema"), body(JSON.stringify(schema))),
  ];
}

/** @param {Visit} visit @param {EventType & { exampleText: string }} type */
function changes(visit, type) {
  const route = path`/event-types/${type.name}`;
  const archive = () =>
    ask(visit, {
      title: `Archive ${type.name}?`,
      tenant: ALL_TENANTS,
      about: "It is no longer listed or offered. Endpoints keep their choices, and you can restore it.",
      verb: "Archive",
      danger: true,
      submit: () => visit.api.delete(route).then(visit.refresh),
    });
  const edit = () =>
    ask(visit, {
      title: `Edit ${type.name}`,
      tenant: ALL_TENANTS,
      fields: fieldsOf({ ...type, example: type.exampleText ? parsePayload(type.exampleText) : null }),
      editing: true,
      verb: "Save",
      async submit(body) {
        await visit.api.patch(route, { body });
        toast("Event type saved");
        visit.refresh();
      },
    });
  const restore = () => visit.api.patch(route, { body: { archived: false } });
  return [
    type.archived ? changeButton(visit, "Restore", restore) : button("Archive", archive),
    button("Edit", edit),
  ];
}

/** @param {Partial<EventType>} type */
const fieldsOf = ({ description, example, schema, deprecated }) => [
  textField("description", "Description", description, { placeholder: "An invoice was paid in full" }),
  jsonField("example", "Example", example, {
    placeholder: '{"invoice": "in_42", "amount": 4200}',
    hint: "The data of one such message. Customers see it, and can send it to their endpoints.",
  }),
  jsonField("schema", "Schema", schema, {
    placeholder: '{"type": "object", "required": ["invoice"]}',
    hint: "A JSON Schema for the data.",
  }),
  checkField("deprecated", "Deprecated", deprecated, { hint: "Warns customers not to build on it." }),
];

/** @param {Visit} visit */
function createType(visit) {
  ask(visit, {
    title: "New event type",
    tenant: ALL_TENANTS,
    fields: [textField("name", "Name", "", { required: true, placeholder: "invoice.paid" }), ...fieldsOf({})],
    verb: "Create event type",
    async submit(body) {
      const { name } = await visit.api.post("/event-types", { body });
      visit.go(path`/event-types/${name}`);
    },
  });
}
