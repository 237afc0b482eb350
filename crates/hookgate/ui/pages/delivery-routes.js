import { deadLettersPage } from "./dead-letters.js";
import { deliveriesPage } from "./deliveries.js";
import { deliveryPage } from "./delivery.js";
import { endpointPage } from "./endpoint.js";
import { endpointsPage } from "./endpoints.js";
import { eventTypePage, eventTypesPage } from "./event-types.js";

/** The pages that the console and the portal share. @type {Route[]} */
export const deliveryRoutes = [
  { path: "/endpoints", page: endpointsPage, menu: { label: "Endpoints", icon: "endpoint" } },
  { path: "/endpoints/:id", page: endpointPage },
  { path: "/event-types", page: eventTypesPage, menu: { label: "Event types", icon: "type" } },
  { path: "/event-types/:id", page: eventTypePage },
  { path: "/deliveries", page: deliveriesPage, menu: { label: "Deliveries", icon: "delivery" } },
  { path: "/deliveries/:id", page: deliveryPage },
  { path: "/dead-letters", page: deadLettersPage, menu: { label: "Dead letters", icon: "dead" } },
];
