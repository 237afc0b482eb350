//! A script that changes the URL.

use super::*;

#[test]
fn only_the_endpoints_own_origin_gets_its_credentials() {
    let (server, home) = transforming("w.url = w.payload");
    let url = format!("http://ann:hush-password@{}/hook", home.address);
    server
        .patch("/endpoints/e", json!({"url": url, "headers": {"X-Key": "hush-header"}}))
        .expect(200);
    let has_credentials =
        |seen: &Seen| ["authorization", "x-key"].map(|name| seen.header(name).is_some());

    let seen = deliver(&server, &home, &format!(r#""{}/other?a=1""#, home.url));
    assert_eq!((&*seen.target, has_credentials(&seen)), ("/hook/other?a=1", [true; 2]));
    let elsewhere = Receiver::answering(200);
    let delivery = attempt(&server, &format!(r#""{}""#, elsewhere.url));
    assert_eq!(has_credentials(&elsewhere.seen()[0]), [false; 2]);
    assert_eq!(delivery["attempts"][0]["url"], elsewhere.url);
}

#[test]
fn a_script_sees_none_of_the_endpoints_write_only_values() {
    let (server, receiver) = transforming("w.payload = JSON.stringify(w)");
    let url = format!("http://ann:hush-password@{}/hook", receiver.address);
    let change = json!({"url": url, "secret": "hush-secret", "headers": {"X-Key": "hush-header"}});
    server.patch("/endpoints/e", change).expect(200);
    let preview = json!({"transform": script("w.payload = JSON.stringify(w)"), "endpoint_id": "e"});
    for given in
        [deliver(&server, &receiver, "1").text(), server.post("/transforms/test", preview).text()]
    {
        assert!(given.contains("eventType") && !given.contains("hush-"), "{given}");
    }
}

#[test]
fn a_changed_url_passes_the_guard() {
    let ((forbidden, server), receiver) = (Forbidden::with_server(), Receiver::answering(200));
    server.endpoint(
        &receiver.url,
        json!({"transform": script(&format!("w.url = '{}'", forbidden.url))}),
    );
    assert_includes(&attempt(&server, "1"), json!({"status": "dead", "last_http_status": null}));
    assert!(!forbidden.was_called() && receiver.count() == 0);
}
