//! Signing in to the console, and out again.

use super::*;

fn from_console(api: &Api) -> Api {
    api.with_key("").with_header("Origin", &api.url)
}

pub fn cookie_of(api: &Api) -> String {
    let reply = from_console(api).post("/ui/session", json!({"key": api.key}));
    assert_eq!(reply.status, 204, "{}", reply.text());
    reply.header("set-cookie").unwrap().split(';').next().unwrap().into()
}

pub fn with_cookie(api: &Api, cookie: &str) -> Api {
    from_console(api).with_header("Cookie", &format!("theme=dark; broken; {cookie};x=y"))
}

pub fn sign_in(api: &Api) -> Api {
    with_cookie(api, &cookie_of(api))
}

#[test]
fn signing_out_ends_every_copy_of_that_cookie_and_no_other() {
    let server = Server::dev();
    let (cookie, other) = (cookie_of(&server), sign_in(&server));
    let copy = with_cookie(&server, &cookie);
    copy.get("/keys").expect(200);
    let value = cookie.split_once('=').unwrap().1;
    server.with_key(value).get("/keys").expect(401);

    for _ in 0..2 {
        with_cookie(&server, &cookie).delete("/ui/session").expect(204);
    }
    copy.get("/keys").expect_problem(401, "Sign in again");
    copy.post("/keys", json!({"scope": "manage"})).expect(401);
    other.get("/keys").expect(200);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn signing_out_ends_the_session_on_every_node() {
    let first = Install::postgres().start(&[]);
    let second = first.install.start(&[]);
    let cookie = cookie_of(&first);
    let copy = with_cookie(&second, &cookie);
    copy.get("/keys").expect(200);

    with_cookie(&first, &cookie).delete("/ui/session").expect(204);
    copy.post("/keys", json!({"scope": "manage"})).expect(401);
    wait_until("the copy is refused", || copy.get("/keys").status == 401);
}

#[test]
fn a_session_ends_after_its_time() {
    let server = Server::dev();
    let session = sign_in(&server);
    query(&server, "UPDATE sessions SET expires_at = 1");
    session.get("/keys").expect(401);
}

#[test]
fn a_key_that_may_read_nothing_cannot_sign_in() {
    let server = Server::dev();
    for scope in ["publish", "metrics"] {
        let key = server.new_key(json!({"scope": scope})).key;
        from_console(&server).post("/ui/session", json!({"key": key})).expect_problem(403, scope);
    }
}

#[test]
fn signing_in_works_behind_a_proxy_with_a_path_and_another_host() {
    let server = Server::dev_with(&["--public-url", "https://example.test/hooks/"]);
    let sign_in = |origin| {
        let browser = server.with_key("").with_header("Origin", origin);
        browser.post("/ui/session", json!({"key": server.key}))
    };
    let reply = sign_in("https://example.test");
    for attribute in ["HttpOnly", "SameSite=Strict", "Secure", "Max-Age=43200"] {
        assert!(reply.header("set-cookie").unwrap().contains(attribute), "{attribute}");
    }
    sign_in("https://example.test.evil.test").expect(403);
}
