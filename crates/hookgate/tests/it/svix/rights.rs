//! Each kind of caller against each route.

use super::{Needs::*, *};

fn portal_token(server: &Server, read_only: bool) -> Api {
    let access = server.post("/api/v1/auth/app-portal-access/acme", json!({"readOnly": read_only}));
    server.with_key(&text(&access.expect(200)["token"]))
}

#[test]
fn only_a_token_from_this_api_reads_the_application_and_makes_svix_endpoints_in_the_portal() {
    let app = Application::new();
    let (link, token) = (app.owner.new_portal_link(), portal_token(&app.server, false));
    for path in ["", "/msg", "/msg/m"].map(|rest| format!("/api/v1/app/acme{rest}")) {
        link.get(&path).expect(403);
        token.get(&path).expect(200);
    }
    let add =
        |api: &Api| api.post("/portal/api/endpoints", json!({"url": app.receiver.url})).expect(201);
    assert_eq!(add(&link)["format"], "nextpdf");
    let made = add(&token);
    assert_eq!([&made["format"], &made["retry"], &made["retry_on"]], ["svix", "svix", "any"]);
}

#[test]
fn replacing_an_event_type_keeps_what_only_the_other_api_can_set() {
    let (server, path) = (Server::dev(), "/api/v1/event-type/a.b");
    let flagged = json!({"description": "", "featureFlags": ["beta"], "groupName": "g"});
    server.put(path, flagged.clone()).expect(201);
    server.put("/event-types/a.b", json!({"example": 1})).expect(200);
    let kept = server.get(path).expect(200);
    assert_eq!((&kept["featureFlags"], &kept["groupName"]), (&json!(["beta"]), &json!("g")));
    server.put(path, flagged).expect(200);
    assert_eq!(server.get("/event-types/a.b").expect(200)["example"], 1);
}

#[test]
fn each_kind_of_caller_may_do_exactly_what_its_scope_says() {
    let app = Application::new();
    let own = |scope| app.owner.new_key(json!({"scope": scope}));
    let shared = |scope, create_tenants| {
        app.server
            .new_key(json!({"scope": scope, "all_tenants": true, "create_tenants": create_tenants}))
    };
    let callers: [(&str, Api, &[Needs]); 11] = [
        ("support", own("support"), &[Reading, Resending]),
        ("worker", app.owner.poll_endpoint(json!({})), &[]),
        ("metrics", app.server.new_key(json!({"scope": "metrics"})), &[]),
        ("publish", own("publish"), &[Publishing]),
        ("read", own("read"), &[Reading]),
        ("shared read", shared("read", false), &[Reading]),
        ("read-only portal", portal_token(&app.server, true), &[Reading]),
        ("portal", portal_token(&app.server, false), &[Reading, Resending, Managing]),
        ("manage", own("manage"), &[Reading, Resending, Managing, Publishing, Owning]),
        (
            "shared manage",
            shared("manage", false),
            &[Reading, Resending, Managing, Publishing, Owning, Catalogue],
        ),
        (
            "onboarding",
            shared("manage", true),
            &[Reading, Resending, Managing, Publishing, Owning, Catalogue, Onboarding],
        ),
    ];
    for route in app.routes() {
        let place = format!("{} {}", route.method, route.path);
        for stranger in ["", "hg_wrong"] {
            assert_eq!(route.call(&app.server.with_key(stranger)).status, 401, "{place}");
        }
        let mut is_done = false;
        for (name, caller, rights) in &callers {
            let reply = route.call(caller);
            let is_right = match reply.status {
                _ if !rights.contains(&route.needs) => reply.json["code"] == "insufficient_access",
                404 | 409 => is_done && route.method != "GET",
                status => status < 300,
            };
            assert!(is_right, "{name}: {place} gave {} {}", reply.status, reply.text());
            is_done |= reply.status < 300;
        }
    }
}

#[test]
fn another_tenant_reaches_nothing_of_an_application_by_any_of_its_names() {
    let app = Application::new();
    let (api, other) = (svix(&app.server), app.server.new_tenant("other"));
    let [app_id, endpoint_id, message_id] =
        ["/app/acme", "/app/acme/endpoint/e", "/app/acme/msg/m"]
            .map(|path| text(&api.get(path).expect(200)["id"]));
    let state = || ["/endpoints", "/messages", "/deliveries"].map(|list| app.owner.list(list));
    let before = state();

    for caller in [other.new_portal_link(), other.for_tenant("acme"), other] {
        for route in app.routes().into_iter().filter(|route| route.path.contains("acme")) {
            let by_ids = format!("{}/", route.path)
                .replace("/e/", &format!("/{endpoint_id}/"))
                .replace("/m/", &format!("/{message_id}/"));
            let mut paths = vec![route.path.clone(), by_ids.replace("acme", &app_id)];
            // A put would make an endpoint of the caller's own.
            if by_ids != format!("{}/", route.path) && route.method != "PUT" {
                paths.push(by_ids.replace("acme", "other"));
            }
            for path in paths {
                let status = svix(&caller).send(route.method, &path, route.body.to_string()).status;
                assert!([403, 404].contains(&status), "{} {path} gave {status}", route.method);
            }
        }
        let caller = svix(&caller);
        caller.get(&format!("/background-task/{}", app.task)).expect(404);
        assert_eq!(caller.get("/background-task").expect(200)["data"], json!([]));
        assert!(caller.get("/operational-webhook/endpoint").status >= 403);
    }
    assert_eq!((state(), app.receiver.count()), (before, 1));
}

#[test]
fn only_who_may_make_tenants_makes_one_by_publishing() {
    let server = Server::dev();
    let message =
        json!({"eventType": "a.b", "payload": {}, "application": {"name": "New", "uid": "new"}});
    let publish = |caller: &Api| caller.post("/api/v1/app/new/msg", message.clone());
    publish(&server.new_tenant("acme")).expect(404);
    publish(&server.new_key(json!({"scope": "manage", "all_tenants": true}))).expect(403);
    assert_eq!(server.list("/tenants").len(), 2);

    at_once(6, || publish(&server).expect(202));
    assert_eq!(server.list("/tenants").len(), 3);
}

#[test]
fn a_portal_token_sees_no_forwarding_endpoint_and_none_of_its_attempts() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    let acme = server.new_tenant("acme");
    let source = acme.source("secret");
    acme.endpoint(&receiver.url, json!({"id": "e", "source_id": source, "format": "svix"}));
    acme.receive(source, "secret", &event("1")).expect(201);
    let portal = portal_token(&server, false).under("/api/v1/app/acme");
    for list in ["/endpoint", "/msg"] {
        assert_eq!(portal.get(list).expect(200)["data"], json!([]));
    }
    for path in ["/endpoint/e", "/endpoint/e/secret", "/endpoint/e/msg", "/attempt/endpoint/e"] {
        portal.get(path).expect(404);
    }
    assert!(portal.put("/endpoint/e", json!({"url": receiver.url})).status >= 400);
}

#[test]
fn a_uid_stops_opening_an_application_once_it_has_moved_to_another() {
    let server = Server::dev();
    let (api, acme) = (svix(&server), server.new_tenant("acme").under("/api/v1"));
    let message = json!({"eventType": "a.b", "payload": {}});
    acme.post("/app/acme/msg", message.clone()).expect(202);
    api.patch("/app/acme", json!({"uid": "renamed"})).expect(200);
    api.post("/app", json!({"name": "Heir", "uid": "acme"})).expect(201);

    acme.post("/app/acme/msg", message.clone()).expect(404);
    api.post("/app/acme/msg", message).expect(202);
    for uid in ["acme", "renamed"] {
        assert_eq!(
            api.get(&format!("/app/{uid}/msg")).expect(200)["data"].as_array().unwrap().len(),
            1
        );
    }
}
