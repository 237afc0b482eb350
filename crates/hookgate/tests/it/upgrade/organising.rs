//! What a release stored before there were uids and searches has both after the upgrade.

use super::{fixture::Fixture, *};

#[test]
fn old_tenants_and_endpoints_have_lasting_ids_in_svixs_api_and_reveal_nothing() {
    let fixture = Fixture::on(Install::new());
    let read = |server: &Server| {
        let paths = ["/api/v1/app/acme", "/api/v1/app/acme/endpoint/customer"];
        paths.map(|path| server.get(path).expect(200))
    };
    let before = read(&fixture.start());
    let server = fixture.start();
    assert_eq!(read(&server), before);

    let (svix, [app, endpoint]) = (server.under("/api/v1"), before);
    assert_includes(&app, json!({"uid": "acme", "name": "Acme", "updatedAt": app["createdAt"]}));
    let [app_id, endpoint_id] = [&app, &endpoint].map(|it| text(&it["id"]));
    assert!(app_id.starts_with("app_") && endpoint_id.starts_with("ep_"));
    assert_eq!(svix.get(&format!("/app/{app_id}/endpoint/{endpoint_id}")).expect(200), endpoint);

    let svix = server.new_manager().under("/api/v1");
    let dead = svix.get("/app/default/attempt/endpoint/dead").expect(200);
    assert_includes(&dead["data"][0], json!({"status": 2, "responseStatusCode": 400}));
    svix.get(&format!("/app/default/msg/{}", text(&dead["data"][0]["msgId"]))).expect(200);

    server.patch("/endpoints/standard", json!({"format": "svix"})).expect(200);
    svix.get("/app/default/endpoint/standard/secret").expect(403);
    let headers = svix.get("/app/default/endpoint/tokens/headers").expect(200);
    assert_eq!(headers["headers"], json!({}));
}

#[test]
fn old_objects_are_found_by_a_search() {
    let fixture = Fixture::on(Install::new());
    let server = fixture.start();
    assert_eq!(column(&server.list("/tenants?q=ACM"), "id"), ["acme"]);
    assert_eq!(column(&server.list("/sources?q=hub"), "name"), ["github"]);
    assert_eq!(column(&server.list("/endpoints?q=ZO%C3%8B"), "id"), ["inactive"]);
    assert_eq!(server.list("/endpoints?q=127.0.0.1").len(), server.list("/endpoints").len());
    assert!(server.list("/endpoints?q=path-token").is_empty());
}
