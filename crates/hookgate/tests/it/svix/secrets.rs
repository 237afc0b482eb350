//! This API reads secrets and headers back, but none that was promised to be write-only.

use super::*;

const SECRET: &str = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw";
const URL: &str = "http://127.0.0.1:9/hook";

fn acme() -> (Server, Api, Api) {
    let server = Server::dev();
    let owner = server.new_tenant("acme");
    let endpoint = owner.under("/api/v1/app/acme/endpoint/e");
    (server, owner, endpoint)
}

#[test]
fn a_secret_that_was_set_in_another_format_is_never_read_back() {
    let (_server, owner, endpoint) = acme();
    owner.endpoint(URL, json!({"id": "e", "format": "standard", "secret": SECRET}));
    endpoint.get("/secret").expect(403);
    owner.patch("/endpoints/e", json!({"format": "svix"})).expect(200);
    endpoint.get("/secret").expect(403);
    owner.put("/endpoints/e", json!({"url": URL, "format": "svix"})).expect(200);
    endpoint.put("", json!({"url": URL})).expect(200);
    endpoint.get("/secret").expect(403);

    let rotated = endpoint.post("/secret/rotate", json!({})).expect(200);
    assert_ne!(rotated["key"], SECRET);
    assert_eq!(endpoint.get("/secret").expect(200), rotated);

    owner.patch("/endpoints/e", json!({"format": "standard"})).expect(200);
    endpoint.get("/secret").expect(403);
    owner.post("/endpoints/e/rotate-secret", json!({"secret": SECRET})).expect(200);
    owner.patch("/endpoints/e", json!({"format": "svix"})).expect(200);
    endpoint.get("/secret").expect(403);
}

#[test]
fn headers_that_were_set_through_hookgates_own_api_stay_hidden() {
    let (_server, owner, endpoint) = acme();
    owner.endpoint(URL, json!({"id": "e", "format": "svix", "headers": {"X-Own": "hush"}}));
    let patch = |headers| endpoint.patch("/headers", json!({"headers": headers})).expect(204);
    patch(json!({"X-Plain": "shown", "Authorization": "Bearer hush"}));
    let expected =
        json!({"headers": {"X-Plain": "shown"}, "sensitive": ["Authorization", "X-Own"]});
    assert_eq!(endpoint.get("/headers").expect(200), expected);

    // The mask keeps a value, and must not make it readable.
    for name in ["X-Own", "x-own"] {
        patch(json!({name: "[hidden]"}));
        assert!(!endpoint.get("/headers").text().contains("hush"));
    }
    owner.patch("/endpoints/e", json!({"headers": {"X-Plain": "hush"}})).expect(200);
    assert_eq!(
        endpoint.get("/headers").expect(200),
        json!({"headers": {}, "sensitive": ["X-Plain"]})
    );
}

#[test]
fn a_reader_sees_no_secret_header_or_token_in_a_url() {
    let app = Application::new();
    let endpoint = app.owner.under("/api/v1/app/acme/endpoint/e");
    let url = format!("http://ann:hush-password@{}/hush-path?key=hush-query", app.receiver.address);
    endpoint.patch("", json!({"url": url, "secret": SECRET})).expect(200);
    endpoint.put("/headers", json!({"headers": {"X-Plain": "hush-header"}})).expect(204);
    app.owner.await_status(&app.owner.publish_one(), "succeeded");
    assert!(!endpoint.get("").text().contains("hush-password"));

    for reader in [
        app.owner.new_key(json!({"scope": "read"})),
        app.owner.new_key(json!({"scope": "support"})),
        app.owner.portal_link_with(json!({"read_only": true})),
    ] {
        for route in app.routes().iter().filter(|route| route.method == "GET") {
            let shown = route.call(&reader).text();
            assert!(!shown.contains("hush-") && !shown.contains(SECRET), "{}: {shown}", route.path);
        }
    }
    assert!(!app.server.install.stores("hush-") && !app.server.install.stores(SECRET));
}
