//! Who may write a script, read one, or try one on what.

use super::*;

#[test]
fn a_portal_user_neither_sets_nor_removes_a_script_unless_the_operator_allows_it() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    let acme = server.new_tenant("acme");
    let (portal, transform) = (acme.new_portal_link(), json!({"transform": script("")}));
    let endpoint = merged(json!({"url": receiver.url}), &transform);
    acme.put("/endpoints/e", endpoint.clone()).expect(201);

    portal.post("/endpoints", endpoint.clone()).expect(403);
    portal.put("/endpoints/new", endpoint).expect(403);
    portal.post("/transforms/test", transform.clone()).expect(403);
    portal.patch("/endpoints/e", json!({"transform": null})).expect(403);
    portal
        .patch("/api/v1/app/acme/endpoint/e/transformation", json!({"enabled": false}))
        .expect(403);
    portal.put("/endpoints/e", json!({"url": receiver.url})).expect(200);
    assert_includes(&acme.get("/endpoints/e").expect(200), transform);
}

#[test]
fn a_reader_sees_no_token_that_a_script_holds_or_sends() {
    let (server, receiver) =
        transforming("w.url += '/hush-path'; w.headers.Authorization = w.env.token");
    let path = "/api/v1/app/default/endpoint/e/transformation";
    server.new_manager().patch(path, json!({"variables": {"token": "hush-variable"}})).expect(204);
    let delivery = text(&attempt(&server, "1")["id"]);
    assert_eq!(receiver.seen()[0].header("authorization"), Some("hush-variable"));

    let reader = server.new_key(json!({"scope": "read"}));
    for path in [
        path,
        "/endpoints",
        &format!("/deliveries/{delivery}"),
        "/api/v1/app/default/attempt/endpoint/e",
    ] {
        let shown = reader.get(path).expect(200).to_string();
        assert!(!shown.contains("hush-"), "{shown}");
    }
    assert!(!server.install.stores("hush-"));
}

#[test]
fn a_receiver_that_repeats_the_request_gives_away_none_of_a_scripts_tokens() {
    let server = Server::dev();
    let receiver = Receiver::scripted(|seen| {
        let echo = format!("{} {:?} {}", seen.target, seen.header("x-pin"), seen.text());
        Answer::Full(200, String::new(), echo.into())
    });
    let statements =
        "w.url += '/InThePath1'; w.headers['X-Pin'] = 'InAHeader2'; w.payload = 'InTheBody3'";
    server.endpoint(&receiver.url, json!({"transform": script(statements)}));
    let delivery = attempt(&server, "1");

    let response = text(&delivery["attempts"][0]["response"]);
    assert_eq!(response, r#"[hidden] Some("[hidden]") "InTheBody3""#);
    let reader = server.new_key(json!({"scope": "read"}));
    let shown = reader.get(&format!("/deliveries/{}", text(&delivery["id"]))).expect(200);
    assert_eq!(shown["attempts"][0]["response"], "[hidden]");
}

#[test]
fn a_preview_reads_only_what_its_caller_can() {
    let (server, receiver) = (Server::dev_with(&["--portal-transforms"]), Receiver::answering(200));
    let (acme, other) = (server.new_tenant("acme"), server.new_tenant("other"));
    let unsent = acme.publish("internal.only", json!({}))["id"].take();
    let source = acme.source("secret");
    acme.endpoint(&receiver.url, json!({"id": "e", "source_id": source}));
    acme.receive(source, "secret", &event("1")).expect(201);
    let forwarded = acme.await_list("/deliveries", 1)[0]["id"].take();

    for sample in [
        json!({"message_id": unsent}),
        json!({"delivery_id": forwarded}),
        json!({"endpoint_id": "e"}),
    ] {
        let request = merged(sample, &json!({"transform": script("")}));
        acme.post("/transforms/test", request.clone()).expect(200);
        other.post("/transforms/test", request.clone()).expect(404);
        if request["message_id"].is_null() {
            acme.new_portal_link().post("/transforms/test", request).expect(404);
        }
    }
}

#[test]
fn a_reader_sees_no_token_that_a_script_has_sent() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    let transform =
        "const handler = it => ({...it, headers: {'X-Shop': 'TOKEN'}, payload: 'TOKEN'})";
    server.endpoint(&receiver.url, json!({"transform": transform}));
    server.publish_one();
    let path = format!(
        "/deliveries/{}",
        text(&server.await_list("/deliveries?status=succeeded", 1)[0]["id"])
    );
    assert!(server.get(&path).text().contains("TOKEN"));
    let shown = server.new_key(json!({"scope": "read"})).get(&path).expect(200).to_string();
    assert!(!shown.contains("TOKEN"), "{shown}");
}

#[test]
fn an_error_that_quotes_the_payload_has_it_only_in_the_response_and_until_it_is_erased() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    let transform = "function handler(it) { throw new Error('bad ' + it.payload.toUpperCase()) }";
    server.endpoint(&receiver.url, json!({"transform": transform}));
    let message = text(&server.publish("a.b", json!("ann@gmx.de 10.20"))["id"]);
    let dead = &server.await_list("/deliveries?status=dead", 1)[0];
    let error = "Error: bad [hidden]@[hidden].[hidden] [hidden].[hidden] (line 1)";
    assert_eq!(dead["last_error"], format!("The transformation failed: {error}"));
    let is_shown =
        || server.get(&format!("/deliveries/{}", text(&dead["id"]))).text().contains("GMX");
    assert!(is_shown());
    server.delete(&format!("/messages/{message}/payload")).expect(204);
    assert!(!is_shown());
}

#[test]
fn only_whoever_may_change_a_script_sees_what_it_did_with_a_variable() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    let acme = server.new_tenant("acme");
    let others = [acme.new_portal_link(), acme.new_key(json!({"scope": "support"}))];
    for statements in [
        "w.url += '/' + w.env.T; w.headers['X-T'] = w.headers['Content-Type'] = w.payload = w.env.T",
        "throw new Error(w.env.T)",
    ] {
        let endpoint = json!({
            "url": receiver.url,
            "transform": script(statements),
            "transform_variables": {"T": "hush4711"},
        });
        acme.put("/endpoints/e", endpoint);
        let delivery = attempt(&acme, "1");
        assert!(delivery.to_string().contains("hush4711"), "{delivery}");
        for other in &others {
            for shown in [
                other.get(&format!("/deliveries/{}", text(&delivery["id"]))),
                other.get("/api/v1/app/acme/attempt/endpoint/e"),
                other.call("POST /endpoints/e/test"),
            ] {
                let shown = shown.expect(200).to_string();
                assert!(!shown.contains("hush4711"), "{shown}");
            }
        }
    }
}

#[test]
fn variables_do_not_follow_an_endpoint_to_another_origin() {
    let (server, first, second) =
        (Server::dev(), Receiver::answering(200), Receiver::answering(200));
    let acme = server.new_tenant("acme");
    let transform = script("w.payload = w.env");
    acme.endpoint(
        &first.url,
        json!({"id": "e", "transform": transform, "transform_variables": {"T": "1"}}),
    );
    let portal = acme.new_portal_link();
    portal.patch("/endpoints/e", json!({"url": format!("{}/moved", first.url)})).expect(200);
    assert_eq!(deliver(&acme, &first, "1").json(), json!({"T": "1"}));
    portal.patch("/endpoints/e", json!({"url": second.url})).expect_problem(403, "variables");
    acme.patch("/endpoints/e", json!({"url": second.url})).expect(200);
    assert_eq!(deliver(&acme, &second, "1").json(), json!({}));
}

#[test]
fn an_error_hides_an_encoded_value_too() {
    let (server, _receiver) = transforming(
        "throw new TypeError(`bad ${btoa(w.payload)} ${encodeURIComponent(w.payload)}`)",
    );
    let error = "TypeError: bad [hidden] [hidden]%[hidden] (line 1)";
    let delivery = attempt(&server, r#""ann@example4""#);
    assert_eq!(delivery["last_error"], format!("The transformation failed: {error}"));

    server.patch("/endpoints/e", json!({"transform": script("throw w.payload")})).expect(200);
    let error = text(&attempt(&server, r#""M\u00fcller""#)["last_error"]);
    assert!(error.contains("[hidden]") && !error.contains("ller"), "{error}");
}
