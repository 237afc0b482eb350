//! Each kind of caller against each route of the OpenAPI description.

use super::*;

const OPEN: [&str; 6] = [
    "GET /healthz",
    "GET /readyz",
    "GET /sources/{id}/receive",
    "POST /sources/{id}/receive",
    "PUT /sources/{id}/receive",
    "POST /sources/{id}/receive/{token}",
];

pub const POLL: &str = "POST /poll";

const PORTAL: &[&str] = &[
    "GET /event-types",
    "GET /event-types/{name}",
    "GET /whoami",
    "GET /providers",
    "GET /endpoints",
    "POST /endpoints",
    "GET /endpoints/{id}",
    "PUT /endpoints/{id}",
    "PATCH /endpoints/{id}",
    "DELETE /endpoints/{id}",
    "POST /endpoints/{id}/rotate-secret",
    "POST /endpoints/{id}/test",
    "POST /endpoints/{id}/backfill",
    "POST /endpoints/{id}/recover",
    "GET /deliveries",
    "GET /deliveries/{id}",
    "POST /deliveries/{id}/resend",
    "POST /deliveries/{id}/send-now",
    "GET /dead-letters",
    "GET /dead-letters/{id}",
    "GET /dead-letters/count",
    "GET /dead-letters/export",
    "POST /dead-letters/{id}/replay",
    "POST /dead-letters/replay",
    "POST /transforms/test",
    "GET /tasks",
    "GET /tasks/{id}",
];

/// What the scope `support` may do besides reading.
const SUPPORT: &[&str] = &[
    "POST /endpoints/{id}/test",
    "POST /endpoints/{id}/backfill",
    "POST /endpoints/{id}/recover",
    "POST /deliveries/{id}/resend",
    "POST /deliveries/{id}/send-now",
    "POST /deliveries/{id}/cancel",
    "POST /dead-letters/{id}/replay",
    "POST /dead-letters/replay",
    "POST /events/{id}/replay",
    "POST /sources/{id}/recover",
];

/// Each route that needs a key, such as `GET /keys`. A new route is tested by being described.
pub fn keyed_routes(server: &Server) -> Vec<String> {
    let description = server.get("/openapi.json").expect(200);
    let mut routes = Vec::new();
    for (path, item) in description["paths"].as_object().unwrap() {
        let methods = item.as_object().unwrap().keys();
        routes.extend(methods.map(|method| format!("{} {path}", method.to_uppercase())));
    }
    routes.retain(|route| !OPEN.contains(&route.as_str()));
    assert!(routes.len() > 40);
    routes
}

fn filled_in(route: &str) -> String {
    route.replace("{id}", "1").replace("{name}", "a.b")
}

pub fn status(api: &Api, route: &str) -> u16 {
    api.call(&filled_in(route)).status
}

pub fn is_for_portal(route: &str) -> bool {
    PORTAL.contains(&route)
}

#[test]
fn every_route_needs_a_valid_key() {
    let server = Server::dev();
    let basic = server.with_key("").with_header("Authorization", &format!("Basic {}", server.key));
    for route in keyed_routes(&server) {
        for stranger in [&server.with_key(""), &server.with_key("hg_wrong"), &basic] {
            let reply = stranger.call(&filled_in(&route));
            assert_eq!(reply.header("www-authenticate"), Some("Bearer"), "{route}");
            assert_eq!(reply.expect(401)["code"], "unauthorized");
        }
    }
    let sloppy = format!("bearer  {} ", server.key);
    server.with_key("").with_header("Authorization", &sloppy).get("/endpoints").expect(200);
}

#[test]
fn each_kind_of_caller_may_do_exactly_what_its_scope_says() {
    let server = Server::dev_with(&["--portal-transforms"]);
    let manager = server.new_tenant("acme");
    let own = |scope| manager.new_key(json!({"scope": scope}));
    let shared =
        |scope| server.new_key(json!({"scope": scope, "all_tenants": true})).for_tenant("acme");

    let publishes: May = |route| {
        route.starts_with("POST /messages") || ["GET /whoami", "GET /providers"].contains(&route)
    };
    fn manages(route: &str) -> bool {
        let is_admins_import = route.contains(" /imports") && !route.ends_with("dead-letters");
        !route.contains(" /tenants") && route != "GET /metrics" && !is_admins_import
    }
    fn manages_own(route: &str) -> bool {
        manages(route) && (route.starts_with("GET") || !route.contains(" /event-types"))
    }
    let onboarding = json!({"scope": "manage", "all_tenants": true, "create_tenants": true});
    type May = fn(&str) -> bool;
    let callers: [(&str, Api, May); 13] = [
        ("worker", manager.poll_endpoint(json!({})), |_| false),
        ("admin", server.for_tenant("acme"), |_| true),
        ("publish", own("publish"), publishes),
        ("read", own("read"), |route| route.starts_with("GET") && manages(route)),
        ("support", own("support"), |route| {
            (route.starts_with("GET") && manages(route)) || SUPPORT.contains(&route)
        }),
        ("manage", own("manage"), manages_own),
        ("shared publish", shared("publish"), publishes),
        ("shared read", shared("read"), |route| {
            route.starts_with("GET") && !route.contains(" /tenants")
        }),
        ("shared manage", shared("manage"), manages),
        ("metrics", server.new_key(json!({"scope": "metrics"})), |route| route == "GET /metrics"),
        ("portal", manager.new_portal_link(), is_for_portal),
        ("read-only portal", manager.portal_link_with(json!({"read_only": true})), |route| {
            route.starts_with("GET") && is_for_portal(route)
        }),
        ("onboarding", server.new_key(onboarding).for_tenant("acme"), |route| {
            manages(route) || (route.contains(" /tenants") && !route.starts_with("DELETE"))
        }),
    ];
    for route in keyed_routes(&server) {
        for (name, caller, may) in &callers {
            let status = status(caller, &route);
            if route == POLL {
                assert_eq!(status, if *name == "worker" { 200 } else { 401 }, "{name}");
                continue;
            }
            assert!(status != 401 && status < 500, "{name}: {route} gave {status}");
            assert_eq!(status != 403, may(&route), "{name}: {route} gave {status}");
        }
    }
}
