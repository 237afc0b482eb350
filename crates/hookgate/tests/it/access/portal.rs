//! Portal links, and the listener that faces the internet.

use super::{
    scopes::{POLL, is_for_portal, keyed_routes, status},
    *,
};

#[test]
fn a_link_lasts_an_hour_or_until_its_key_is_revoked() {
    let server = Server::dev_with(&["--public-url", "https://hooks.example.test/in/"]);
    let acme = server.new_tenant("acme");
    let before = now_millis();
    let link = acme.call("POST /portal-links").expect(201);
    assert!((before..=now_millis()).contains(&(millis(&link["expires_at"]) - 3_600_000)));
    let url = text(&link["url"]);
    let token = url.strip_prefix("https://hooks.example.test/in/portal#token=").unwrap();
    assert_eq!(acme.list("/keys").len(), 1);
    query(&server, &format!("UPDATE keys SET expires_at = {before} WHERE scope = 'portal'"));
    server.with_key(token).get("/endpoints").expect_problem(401, "expired");

    let portal = acme.new_portal_link();
    portal.get("/endpoints").expect(200);
    acme.delete(&format!("/keys/{}", text(&acme.list("/keys")[0]["id"]))).expect(204);
    portal.get("/endpoints").expect(401);
}

#[test]
fn a_link_lasts_as_long_as_it_is_told_to_but_at_most_a_week() {
    let server = Server::dev();
    let acme = server.new_tenant("acme");
    let lasting = |seconds: i64| acme.post("/portal-links", json!({"expires_in_seconds": seconds}));
    let before = now_millis();
    let end = millis(&lasting(604_800).expect(201)["expires_at"]);
    assert!((before..=now_millis()).contains(&(end - 604_800_000)));
    for seconds in [-1, 0, 604_801, i64::MAX] {
        lasting(seconds).expect_invalid("expires_in_seconds");
    }

    let brief = acme.portal_link_with(json!({"expires_in_seconds": 1}));
    wait_until("the link ends", || brief.get("/endpoints").status != 200);
    brief.get("/endpoints").expect_problem(401, "expired");
}

#[test]
fn a_read_only_link_says_so_and_sees_no_token_in_a_url() {
    let (server, receiver) = (Server::dev(), Receiver::answering(400));
    let acme = server.new_tenant("acme");
    acme.endpoint(&format!("{}/hush-path", receiver.url), json!({"id": "e"}));
    let delivery = acme.publish_one();
    let link = acme.portal_link_with(json!({"read_only": true})).under("/portal/api");
    assert_includes(&link.get("/whoami").expect(200), json!({"scope": "read"}));
    let shown = json!([
        link.await_status(&delivery, "dead"),
        link.list("/endpoints"),
        link.await_list("/dead-letters", 1),
        link.get("/dead-letters/export").text(),
    ]);
    assert!(!shown.to_string().contains("hush-"), "{shown}");
    assert!(link.list("/endpoints?q=hush").is_empty());
    link.patch("/endpoints/e", json!({"paused": true})).expect_problem(403, "read-only");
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
    let (gateway, receiver) = (Server::dev(), Receiver::answering(400));
    let server = gateway.new_tenant("acme");
    let (portal, source) = (server.new_portal_link(), server.source("secret"));
    let forwarding = json!({"url": receiver.url, "source_id": source, "retry": retry(1, 0.0)});
    let endpoint = text(&server.post("/endpoints", forwarding.clone()).expect(201)["id"]);
    server.receive(source, "secret", &event("1")).expect(201);
    assert_delivery_is_hidden(&portal, &server.await_list("/dead-letters", 1)[0]);
    assert_endpoint_is_hidden(&portal, &endpoint);
    assert!(portal.list(&format!("/endpoints?source_id={source}")).is_empty());
    portal.post("/endpoints", forwarding).expect_problem(403, "forwarding");
    let own_events = json!({"url": receiver.url, "events": ["hookgate.*"]});
    portal.post("/endpoints", own_events).expect_problem(422, "own events");
    assert_eq!(receiver.count(), 1);
}

/// The list's query must leave out what is private, without a look at each endpoint's settings.
#[test]
fn a_portal_list_reads_no_endpoint_beyond_its_page() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    let acme = server.new_tenant("acme");
    acme.endpoint(&receiver.url, json!({"id": "first"}));
    acme.endpoint(&receiver.url, json!({"id": "second", "active": false}));
    query(&server, "UPDATE endpoints SET settings = '{}' WHERE endpoint_id = 'second'");
    // Had it been read and found unreadable, no page would follow.
    let page = acme.new_portal_link().get("/endpoints?limit=1").expect(200);
    assert_eq!(page["endpoints"][0]["id"], "first");
    assert!(page["next_cursor"].is_string());
}

#[test]
fn the_operators_own_tenant_has_no_portal() {
    let server = Server::dev();
    let shared = server.new_key(json!({"scope": "manage", "all_tenants": true}));
    let own = server.new_key(json!({"scope": "manage"}));
    for caller in [&*server, &server.for_tenant("default"), &own, &shared] {
        caller.call("POST /portal-links").expect_invalid("Hookgate-Tenant");
        caller
            .post("/portal-links", json!({"tenant_id": " default"}))
            .expect_problem(422, "no portal");
    }
}

/// It is the tenant's only one.
#[track_caller]
fn assert_endpoint_is_hidden(portal: &Api, endpoint: &str) {
    let its_deliveries = format!("/deliveries?endpoint_id={endpoint}");
    for list in ["/endpoints", "/deliveries", "/dead-letters", &its_deliveries] {
        assert!(portal.list(list).is_empty(), "{list}");
    }
    assert_eq!(portal.get("/dead-letters/count").expect(200)["count"], 0);
    assert_eq!(portal.get("/dead-letters/export").text(), "");
    assert_eq!(portal.call("POST /dead-letters/replay").expect(202)["count"], 0);
    let path = format!("/endpoints/{endpoint}");
    portal.get(&path).expect(404);
    portal.patch(&path, json!({"events": ["other"]})).expect(404);
    portal.delete(&path).expect(404);
    portal.call(&format!("POST {path}/test")).expect(404);
    portal.call(&format!("POST {path}/rotate-secret")).expect(404);
    portal.post(&format!("{path}/backfill"), json!({"since": "2020-01-01"})).expect(404);
    portal.post(&format!("{path}/recover"), json!({"since": "2020-01-01"})).expect(404);
    portal.delete(&format!("{path}?erase=true")).expect(404);
    let replaced = portal.put(&path, json!({"url": "http://127.0.0.1:9/"}));
    assert!([404, 409].contains(&replaced.status), "{}", replaced.text());
}

#[track_caller]
fn assert_delivery_is_hidden(portal: &Api, dead_letter: &Value) {
    let (delivery, letter) = (text(&dead_letter["delivery_id"]), text(&dead_letter["id"]));
    for request in [
        format!("GET /deliveries/{delivery}"),
        format!("POST /deliveries/{delivery}/resend"),
        format!("POST /deliveries/{delivery}/send-now"),
        format!("GET /dead-letters/{letter}"),
        format!("POST /dead-letters/{letter}/replay"),
    ] {
        assert_eq!(portal.call(&request).status, 404, "{request}");
    }
}

#[test]
fn the_public_listener_has_only_the_routes_for_senders_workers_and_the_portal() {
    let server = Server::dev_with(&["--public-listen", "127.0.0.1:0"]);
    let url = eventually("it names the public address", || {
        Some(server.log().split_once("Public")?.1.split_whitespace().next()?.to_owned())
    });
    let public = Api::new(&url, &server.key);
    public.receive(server.source("secret"), "secret", &event("1")).expect(201);
    assert_eq!(public.get("/portal").status, 200);
    for path in ["/", "/ui", "/docs", "/openapi.json", "/healthz", "/readyz", "/api/v1/app"] {
        public.get(path).expect(404);
    }

    let portal_api =
        Api::new(&format!("{url}/portal/api"), &server.new_tenant("acme").new_portal_link().key);
    let with_admin_key = portal_api.with_key(&server.key);
    portal_api.get("/endpoints").expect(200);
    public.with_key(&server.poll_endpoint(json!({})).key).call(POLL).expect(200);
    for route in keyed_routes(&server).into_iter().filter(|route| route != POLL) {
        assert_eq!(status(&public, &route), 404, "{route}");
        let is_served = is_for_portal(&route) && route != "GET /providers";
        let refusals: &[u16] = if is_served { &[401] } else { &[404, 405] };
        assert!(refusals.contains(&status(&with_admin_key, &route)), "{route}");
    }
}
