//! Portal links, and the listener that faces the internet.

use super::{
    scopes::{is_for_portal, keyed_routes, status},
    *,
};

#[test]
fn a_link_lasts_an_hour_or_until_its_key_is_revoked() {
    let server = Server::dev_with(&["--public-url", "https://hooks.example.test/in/"]);
    let before = now_millis();
    let link = server.call("POST /portal-links").expect(201);
    assert!((before..=now_millis()).contains(&(millis(&link["expires_at"]) - 3_600_000)));
    let url = text(&link["url"]);
    let token = url.strip_prefix("https://hooks.example.test/in/portal#token=").unwrap();
    assert!(server.list("/keys").is_empty());
    query(&server, &format!("UPDATE keys SET expires_at = {before}"));
    server.with_key(token).get("/endpoints").expect_problem(401, "expired");

    let portal = server.new_key(json!({"scope": "manage"})).new_portal_link();
    portal.get("/endpoints").expect(200);
    server.delete(&format!("/keys/{}", text(&server.list("/keys")[0]["id"]))).expect(204);
    portal.get("/endpoints").expect(401);
}

#[test]
fn a_link_manages_endpoints_and_replays_their_deliveries() {
    let (server, receiver) = (Server::dev(), Receiver::answering(400));
    let acme = server.new_tenant("acme");
    let portal = acme.new_portal_link();
    let endpoint = portal.endpoint(&receiver.url, json!({}));
    let delivery = acme.publish_one();
    portal.await_list("/dead-letters", 1);
    receiver.answer(200);
    assert_eq!(portal.call("POST /dead-letters/replay").expect(202)["count"], 1);
    portal.await_status(&delivery, "succeeded");
    portal.delete(&format!("/endpoints/{endpoint}")).expect(204);
}

#[test]
fn a_link_reaches_nothing_that_is_forwarded_and_none_of_hookgates_own_events() {
    let (server, receiver) = (Server::dev(), Receiver::answering(400));
    let (portal, source) = (server.new_portal_link(), server.source("secret"));
    let forwarding = json!({"url": receiver.url, "source_id": source, "retry": retry(1, 0.0)});
    let endpoint = text(&server.post("/endpoints", forwarding.clone()).expect(201)["id"]);
    server.receive(source, "secret", &event("1")).expect(201);
    assert_delivery_is_hidden(&portal, &server.await_list("/dead-letters", 1)[0]);
    assert_endpoint_is_hidden(&portal, &endpoint);
    assert!(portal.list(&format!("/endpoints?source_id={source}")).is_empty());
    portal.post("/endpoints", forwarding).expect_problem(403, "forwarding");
    let own_events = json!({"url": receiver.url, "events": ["hookgate.*"]});
    portal.post("/endpoints", own_events).expect_problem(403, "own events");
    assert_eq!(receiver.count(), 1);
}

#[test]
fn a_link_reaches_no_endpoint_for_hookgates_own_events_and_never_their_deliveries() {
    let (server, receiver) = (Server::dev(), Receiver::answering(400));
    let portal = server.new_portal_link();
    let events = ["invoice.paid", "hookgate.delivery.dead"];
    server.endpoint(&receiver.url, json!({"id": "alerts", "events": events}));
    server.publish_one();
    let letters = server.await_list("/dead-letters", 2);
    assert_eq!(column(&letters, "event_type"), events);
    letters.iter().for_each(|letter| assert_delivery_is_hidden(&portal, letter));
    assert_endpoint_is_hidden(&portal, "alerts");

    server.patch("/endpoints/alerts", json!({"events": ["invoice.paid"]})).expect(200);
    assert_eq!(column(&portal.list("/endpoints"), "id"), ["alerts"]);
    for list in ["/deliveries", "/dead-letters"] {
        assert_eq!(column(&portal.list(list), "event_type"), ["invoice.paid"], "{list}");
    }
    portal.get(&format!("/dead-letters/{}", text(&letters[0]["id"]))).expect(200);
    assert_delivery_is_hidden(&portal, &letters[1]);
}

/// It is the tenant's only one.
#[track_caller]
fn assert_endpoint_is_hidden(portal: &Api, endpoint: &str) {
    let its_deliveries = format!("/deliveries?endpoint_id={endpoint}");
    for list in ["/endpoints", "/deliveries", "/dead-letters", &its_deliveries] {
        assert!(portal.list(list).is_empty(), "{list}");
    }
    assert_eq!(portal.get("/dead-letters/export").text(), "");
    assert_eq!(portal.call("POST /dead-letters/replay").expect(202)["count"], 0);
    let path = format!("/endpoints/{endpoint}");
    portal.get(&path).expect(404);
    portal.patch(&path, json!({"events": ["other"]})).expect(404);
    portal.delete(&path).expect(404);
    portal.call(&format!("POST {path}/test")).expect(404);
    portal.call(&format!("POST {path}/rotate-secret")).expect(404);
    portal.post(&format!("{path}/backfill"), json!({"since": "2020-01-01"})).expect(404);
}

#[track_caller]
fn assert_delivery_is_hidden(portal: &Api, dead_letter: &Value) {
    let (delivery, letter) = (text(&dead_letter["delivery_id"]), text(&dead_letter["id"]));
    for request in [
        format!("GET /deliveries/{delivery}"),
        format!("POST /deliveries/{delivery}/resend"),
        format!("GET /dead-letters/{letter}"),
        format!("POST /dead-letters/{letter}/replay"),
    ] {
        assert_eq!(portal.call(&request).status, 404, "{request}");
    }
}

#[test]
fn the_public_listener_has_only_the_receive_and_portal_routes() {
    let server = Server::dev_with(&["--public-listen", "127.0.0.1:0"]);
    let url = eventually("it names the public address", || {
        Some(server.log().split_once("Public")?.1.split_whitespace().next()?.to_owned())
    });
    let public = Api::new(&url, &server.key);
    public.receive(server.source("secret"), "secret", &event("1")).expect(201);
    assert_eq!(public.get("/portal").status, 200);
    for path in ["/", "/ui", "/docs", "/openapi.json", "/healthz", "/readyz"] {
        public.get(path).expect(404);
    }

    let portal_api = Api::new(&format!("{url}/portal/api"), &server.new_portal_link().key);
    let with_admin_key = portal_api.with_key(&server.key);
    portal_api.get("/endpoints").expect(200);
    for route in keyed_routes(&server) {
        assert_eq!(status(&public, &route), 404, "{route}");
        let is_served = is_for_portal(&route) && route != "GET /providers";
        let refusals: &[u16] = if is_served { &[401] } else { &[404, 405] };
        assert!(refusals.contains(&status(&with_admin_key, &route)), "{route}");
    }
}
