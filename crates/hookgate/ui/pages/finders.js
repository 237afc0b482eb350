// What the pickers suggest. The server searches, so no list is too long.

import { MAX_SUGGESTIONS } from "../components/suggestions.js";
import { endpointName } from "../lib/format.js";
import { catalogueOf } from "./catalogue.js";

/** @import { Finder } from "../components/suggestions.js" */

/** @param {Visit} visit @param {string} route @param {string} q */
const search = async ({ api }, route, q) => (await api.list(route, { q, limit: MAX_SUGGESTIONS })).items;

/** @param {Visit} visit @returns {Finder} */
export const findEndpoints = (visit) => async (text) =>
  (await search(visit, "/endpoints", text)).map((endpoint) => ({
    value: endpoint.id,
    label: endpointName(endpoint),
    note: endpoint.url,
  }));

/** @param {Visit} visit @returns {Finder} */
export const findSources = (visit) => async (text) =>
  (await search(visit, "/sources", text)).map(({ id, name }) => ({
    value: `${id}`,
    label: name,
    note: `Source ${id}`,
  }));

/** @param {Visit} visit @returns {Finder} */
export const findEventTypes = (visit) => async (text) =>
  (await catalogueOf(visit))
    .filter(({ name }) => name.toLowerCase().includes(text.toLowerCase()))
    .map(({ name, description }) => ({ value: name, note: description }));
