//! Events that were refused under a wrong secret come back once it is mended.

use aws_lc_rs::{
    encoding::AsDer,
    rand::SystemRandom,
    signature::{ECDSA_P256_SHA256_ASN1_SIGNING, EcdsaKeyPair, Ed25519KeyPair, KeyPair},
};
use hookgate_providers::{Provider, Settings, sample};

use super::*;

const PUBLIC_URL: &str = "https://hooks.example.test";
const BODY: &str = r#"[{"sg_event_id": "e1", "event": "open", "type": 2}]"#;

/// One provider's sender, with a key of its own.
enum Signer {
    Shared(Provider, String),
    SendGrid(EcdsaKeyPair),
    Discord(Ed25519KeyPair),
}

impl Signer {
    fn new(provider: Provider) -> Self {
        match provider {
            Provider::SendGrid => {
                Self::SendGrid(EcdsaKeyPair::generate(&ECDSA_P256_SHA256_ASN1_SIGNING).unwrap())
            }
            Provider::Discord => Self::Discord(Ed25519KeyPair::generate().unwrap()),
            _ => Self::Shared(provider, format!("whsec_{}", BASE64_STANDARD.encode(noise(24)))),
        }
    }

    fn secret(&self) -> String {
        match self {
            Self::Shared(_, secret) => secret.clone(),
            Self::SendGrid(key) => {
                BASE64_STANDARD.encode(key.public_key().as_der().unwrap().as_ref())
            }
            Self::Discord(key) => hex::encode(key.public_key()),
        }
    }

    fn post(&self, api: &Api, source: &str, kind: &str) -> u16 {
        let time = (now_millis() / 1000).to_string();
        match self {
            Self::Shared(provider, secret) => {
                let settings = settings(*provider);
                let (url, now) = (format!("{PUBLIC_URL}{source}/receive"), jiff::Timestamp::now());
                let sent = sample(&settings, secret, &url, None, None, now).unwrap();
                let headers = sent.headers.iter();
                let sender = headers.fold(api.with_key(""), |api, (name, value)| {
                    api.with_header(name.as_str(), value.to_str().unwrap())
                });
                sender.send("POST", &sent.url[PUBLIC_URL.len()..], sent.body).status
            }
            Self::SendGrid(key) => {
                let body = BODY.replace("e1", kind);
                let signature = key.sign(&SystemRandom::new(), (time.clone() + &body).as_bytes());
                let signature = BASE64_STANDARD.encode(signature.unwrap());
                let headers = [
                    ("X-Twilio-Email-Event-Webhook-Signature", &*signature),
                    ("X-Twilio-Email-Event-Webhook-Timestamp", &time),
                ];
                post_to(api, source, &headers, body).status
            }
            Self::Discord(key) => {
                let body = json!({"id": kind, "type": 2}).to_string();
                let signature = hex::encode(key.sign((time.clone() + &body).as_bytes()));
                let headers =
                    [("X-Signature-Ed25519", &*signature), ("X-Signature-Timestamp", &time)];
                post_to(api, source, &headers, body).status
            }
        }
    }
}

fn settings(provider: Provider) -> Settings {
    let custom = || serde_json::from_value(json!({"header": "X-Signature"})).unwrap();
    Settings {
        provider,
        custom: (provider == Provider::Custom).then(custom),
        ..Settings::default()
    }
}

#[track_caller]
fn recover(api: &Api, source: &str) -> [u64; 3] {
    let result = api.call(&format!("POST {source}/recover")).expect(200);
    ["recovered", "duplicates", "still_held"].map(|field| result[field].as_u64().unwrap())
}

fn mend(api: &Api, source: &str, secret: &str) -> Value {
    api.patch(source, json!({"secret": secret})).expect(200)
}

/// On PostgreSQL, another node than the one that refused them does the recovery.
#[test]
fn every_providers_events_come_back_after_their_window_and_a_forged_one_never_does() {
    let flags = ["--dev", "--public-url", PUBLIC_URL];
    let first = Install::new().start(&flags);
    let second = first.install.database.is_some().then(|| first.install.start(&flags));
    let (other, consumer) = (second.as_ref().unwrap_or(&first), Receiver::answering(200));

    let refuse = |&provider: &Provider| {
        let [genuine, wrong, forger] = [(); 3].map(|()| Signer::new(provider));
        let fields = json!({"provider": provider, "secret": wrong.secret(), "custom": settings(provider).custom});
        let source = new_source(&first, fields);
        assert_eq!(genuine.post(&first, &source, "genuine"), 401, "{provider}");
        assert_eq!(forger.post(&first, &source, "forged"), 401, "{provider}");
        (provider, source, genuine)
    };
    let refused = Vec::from_iter(Provider::ALL.iter().map(refuse));
    let moment = a_moment();
    std::thread::sleep(std::time::Duration::from_secs(4));

    for (provider, source, genuine) in &refused {
        let id = first.get(source).expect(200)["id"].clone();
        other.endpoint(&consumer.url, json!({"source_id": id}));
        assert_eq!(recover(other, source), [0, 0, 2], "{provider}");
        if mend(other, source, &genuine.secret())["tolerance_seconds"].is_u64() {
            other.patch(source, json!({"tolerance_seconds": 3})).expect(200);
        }
        assert_eq!(recover(other, source), [1, 0, 1], "{provider}");
        assert_eq!(recover(&first, source), [0, 0, 1], "{provider}");
    }
    consumer.await_requests(refused.len());
    assert_eq!(first.list(&format!("/events?until={moment}")).len(), refused.len());
    assert!(first.list(&format!("/events?since={moment}")).is_empty());
}

#[test]
fn what_came_before_the_secret_is_recovered_in_order_and_once() {
    let (server, consumer) = (Server::dev(), Receiver::answering(200));
    let source = new_source(&server, json!({"provider": "github"}));
    let id = server.get(&source).expect(200)["id"].clone();
    server.endpoint(&consumer.url, json!({"source_id": id, "ordered": true}));
    let push = |n: usize| {
        let headers = [("X-GitHub-Delivery", &*n.to_string()), ("X-GitHub-Event", "push")];
        post_signed(&server, &source, &headers, json!({"n": n}).to_string()).status
    };
    assert!((0..250).chain([7]).all(|n| push(n) == 503));
    assert_eq!(mend(&server, &source, "secret")["held"], 251);

    let results = at_once(2, || recover(&server, &source));
    assert_eq!(results[0][0] + results[1][0], 250);
    let arrived =
        Vec::from_iter(consumer.await_requests(250).iter().map(|it| it.json()["n"].clone()));
    assert_eq!(arrived, Vec::from_iter((0..250).map(Value::from)));
    assert_eq!(server.get(&source).expect(200)["held"], 0);
}

#[test]
fn an_event_that_was_sent_again_is_a_duplicate_and_one_without_an_id_is_stored_once() {
    let server = Server::dev();
    let source = server.source("typo");
    server.receive(source, "secret", &event("1")).expect(401);
    mend(&server, &format!("/sources/{source}"), "secret");
    server.receive(source, "secret", &event("1")).expect(201);
    assert_eq!(recover(&server, &format!("/sources/{source}")), [0, 1, 0]);

    let source = open_source(&server, json!({}));
    (0..20).for_each(|_| _ = post_to(&server, &source, &[(TOKEN.0, "new")], "same").expect(401));
    mend(&server, &source, "new");
    at_once(4, || recover(&server, &source));
    assert_eq!(stored(&server, &source, "payload").len(), 20);
}

#[test]
fn a_secret_that_has_ended_recovers_nothing_and_an_inactive_source_says_so() {
    let server = Server::dev();
    let id = server.source("typo");
    let source = format!("/sources/{id}");
    server.receive(id, "leaked", &event("1")).expect(401);
    mend(&server, &source, "leaked");
    let rotation = json!({"secret": "new", "overlap_seconds": 0});
    server.post(&format!("{source}/rotate-secret"), rotation).expect(200);
    assert_eq!(recover(&server, &source), [0, 0, 1]);

    server.delete(&source).expect(204);
    server.call(&format!("POST {source}/recover")).expect_problem(409, "inactive");
}
