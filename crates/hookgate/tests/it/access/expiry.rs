//! Keys that expire, and when a key was last used.

use super::*;

fn expiring(api: &Api, seconds: i64) -> Api {
    api.new_key(json!({"scope": "manage", "expires_at": in_seconds(seconds)}))
}

#[test]
fn an_expired_key_is_told_so_stays_listed_and_takes_its_session_along() {
    let server = Server::dev();
    let key = expiring(&server, 3);
    let session = sessions::sign_in(&key);
    session.get("/endpoints").expect(200);
    wait_until("it expires", || key.get("/endpoints").status != 200);
    key.get("/endpoints").expect_problem(401, "expired");
    key.post("/messages", json!({"event_type": "a.b", "data": 1})).expect_problem(401, "expired");
    key.get("/api/v1/app/default").expect(401);
    session.get("/endpoints").expect(401);
    assert!(server.list("/keys")[0]["expires_at"].is_string());

    let past = json!({"scope": "read", "expires_at": in_seconds(-1)});
    server.post("/keys", past).expect_invalid("expires_at");
}

#[test]
fn an_expiring_key_is_no_portal_link_and_makes_nothing_that_outlives_it() {
    let server = Server::dev();
    server.new_tenant("acme");
    let key = expiring(&server.for_tenant("acme"), 600);
    let identity = key.get("/whoami").expect(200);
    assert_eq!(identity["kind"], "key");
    for (path, fields) in [
        ("/keys", json!({"scope": "manage"})),
        ("/keys", json!({"scope": "manage", "expires_at": in_seconds(3600)})),
        ("/portal-links", json!({})),
    ] {
        let made = key.post(path, fields);
        let end = &made.json["expires_at"];
        let is_bounded = end.is_string() && millis(end) <= millis(&identity["expires_at"]);
        assert!(made.status == 422 || is_bounded, "{}", made.text());
    }
}

#[test]
fn a_key_shows_when_it_was_last_used() {
    let server = Server::dev();
    let [publisher, _unused] = [(); 2].map(|()| server.new_key(json!({"scope": "publish"})));
    let before = now_millis();
    publisher.publish("a.b", json!({}));
    let keys = eventually("the use is shown", || {
        Some(server.list("/keys")).filter(|keys| keys[0]["last_used_at"].is_string())
    });
    assert!((before - 60_000..=now_millis()).contains(&millis(&keys[0]["last_used_at"])));
    assert!(keys[1]["last_used_at"].is_null());
}
