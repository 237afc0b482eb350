use serde_json::json;

use super::shell::{SECRET, Shell, assert_has, text};
use crate::support::{Answer, Receiver, assert_includes, wait_until};

#[test]
fn a_transformation_is_tried_and_then_used() {
    let shell = Shell::new();
    let (_server, sink) = (shell.serve(), shell.sink(""));
    let script = "\u{feff}function handler(w) {\r\n  w.payload = {text: `${w.eventType} ${w.payload.n}`};\r\n  return w;\r\n}";
    shell.write("chat.js", script);
    assert_has(
        shell.ok(r#"transforms test @chat.js --event-type a.b --data '{"n": 1}'"#),
        r#"{"text":"a.b 1"}"#,
    );
    assert_has(shell.fails("transforms test chat.js"), "put @ before its name");
    assert_has(shell.fails("transforms test 'function handler() { throw Error(`broken`) }' --event-type a --data 1"), "broken");

    shell.ok(&format!("endpoints create {} --secret {SECRET} --transform @chat.js", sink.url()));
    let message = shell.json(r#"send c.d '{"n": 2}'"#);
    assert_eq!(sink.objects(1)[0]["body"], r#"{"text":"c.d 2"}"#);
    let again = shell.json(&format!("transforms test @chat.js --message {}", text(&message["id"])));
    assert_eq!(again["payload"], json!({"text": "c.d 2"}));
    let get = format!("deliveries get {}", text(&message["deliveries"][0]["id"]));
    wait_until("the attempt is recorded", || shell.json(&get)["status"] == "succeeded");
    let shown = shell.ok(&get);
    let body = shown.lines().find(|line| line.starts_with("request.body "));
    assert!(body.is_some_and(|line| line.ends_with(r#"{"text":"c.d 2"}"#)), "{shown}");

    let same_body = "--envelope false --transform 'handler = it => ({...it, method: `PUT`})'";
    shell.ok(&format!("endpoints create {} --events e.f {same_body}", sink.url()));
    let deliveries = shell.json("send e.f")["deliveries"].take();
    let get = format!("deliveries get {}", text(&deliveries[1]["id"]));
    wait_until("the attempt is recorded", || shell.json(&get)["attempt_count"] != 0);
    let shown = shell.ok(&get);
    for (field, value) in [("request.method ", "PUT"), ("request.body ", "{}")] {
        assert!(shown.lines().any(|it| it.starts_with(field) && it.ends_with(value)), "{shown}");
    }
}

#[test]
fn oauth2_and_tls_flags_reach_the_gateway() {
    let shell = Shell::new();
    let (_server, sink) = (shell.serve(), shell.sink(""));
    let issuer = Receiver::scripted(|_| {
        Answer::Full(200, String::new(), r#"{"access_token": "t", "token_type": "Bearer"}"#.into())
    });
    shell.write("client.secret", "the-client-secret\n");
    let shown = shell.ok(&format!(
        "endpoints create {} --id hook --secret {SECRET} --oauth2-token-url {} --oauth2-client-id me
         --oauth2-client-secret-file client.secret --oauth2-scope hooks --oauth2-credentials-in-body",
        sink.url(),
        issuer.url
    ));
    assert!(!shown.contains("the-client-secret"), "{shown}");
    shell.ok("endpoints update hook --description 'This leaves OAuth2 alone'");
    shell.ok("endpoints test hook");
    assert_eq!(sink.objects(1)[0]["headers"]["authorization"], "Bearer t");
    assert_has(issuer.seen()[0].text(), "client_secret=the-client-secret");

    let identity = rcgen::generate_simple_self_signed(["client".to_owned()]).unwrap();
    shell.write("cert.pem", identity.cert.pem());
    shell.write("key.pem", identity.signing_key.serialize_pem());
    let endpoint = shell.json("endpoints create https://127.0.0.1:9/ --tls-ca cert.pem --tls-cert cert.pem --tls-key key.pem");
    assert_includes(
        &endpoint["tls"],
        json!({"ca": identity.cert.pem(), "certificate": identity.cert.pem()}),
    );
    assert_has(shell.ok("export"), "_TLS_KEY}");
}
