//! Named and custom providers, over real HTTP.

use aws_lc_rs::{
    encoding::AsDer,
    signature::{ECDSA_P256_SHA256_ASN1_SIGNING, EcdsaKeyPair, KeyPair},
};

use super::*;

const PUBLIC_URL: &str = "https://hooks.example.test/in";

/// The vectors that depend on neither the gateway's address nor its clock, given a wide window.
#[test]
fn the_signed_vectors_get_their_verdicts_and_replies_and_a_copy_stores_nothing() {
    let server = Server::dev();
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/../providers/tests/vectors/providers.json");
    let vectors: Vec<Value> = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
    let is_portable = |vector: &&Value| {
        let name = text(&vector["name"]);
        let is_about_time =
            ["stale", "future", "policy", "seconds instead"].iter().any(|it| name.contains(it));
        let signs_url = ["twilio", "square"].contains(&&*text(&vector["provider"]));
        !is_about_time && !signs_url && vector["method"] == "POST"
    };
    assert!(vectors.iter().filter(is_portable).count() > 60);
    for vector in vectors.iter().filter(is_portable) {
        let (provider, name) = (text(&vector["provider"]), text(&vector["name"]));
        let source = new_source(&server, json!({"provider": provider, "secret": vector["secret"]}));
        if server.get(&source).json["tolerance_seconds"].is_u64() {
            server.patch(&source, json!({"tolerance_seconds": u32::MAX})).expect(200);
        }
        let headers = vector["headers"].as_object().unwrap().iter();
        let headers: Vec<_> =
            headers.map(|(name, value)| (&**name, value.as_str().unwrap())).collect();
        let send = || post_to(&server, &source, &headers, text(&vector["body"]));
        let (reply, events) = (send(), server.list(&format!("{source}/events")));

        let is_valid = vector["valid"] == true;
        let statuses: &[u16] = if is_valid { &[200, 204] } else { &[401] };
        assert!(statuses.contains(&reply.status), "{provider}, {name}: {}", reply.text());
        if !is_valid || name.starts_with("handshake") {
            assert!(events.is_empty() && !reply.body.is_empty(), "{provider}, {name}");
        } else if provider != "sendgrid" {
            let fields = json!({"event_id": vector["event_id"], "event_type": vector["event_type"], "payload": vector["body"]});
            assert_includes(&events[0], fields);
        }
        if is_valid && vector["event_id"].is_string() {
            let copy = send();
            assert_eq!((copy.status, copy.body), (reply.status, reply.body));
            assert_eq!(server.list(&format!("{source}/events")), events);
        }
    }
}

#[test]
fn a_source_without_a_secret_answers_503_but_takes_metas_handshake() {
    let server = Server::dev();
    let source = new_source(&server, json!({"provider": "Meta", "verify_token": "a token"}));
    let handshake = |token: &str| {
        let query = format!("hub.mode=subscribe&hub.challenge=42&hub.verify_token={token}");
        server.with_key("").get(&format!("{source}/receive?{query}"))
    };
    let reply = handshake("a+token");
    assert_eq!(
        (reply.status, reply.text(), reply.header("content-type")),
        (200, "42".into(), Some("text/plain"))
    );
    handshake("wrong").expect(401);

    let signature = format!("sha256={}", hmac_hex("secret", b"{}"));
    let send = || post_to(&server, &source, &[("X-Hub-Signature-256", &signature)], "{}");
    assert!(send().header("retry-after").is_some());
    send().expect_problem(503, "no secret");
    assert_eq!(server.patch(&source, json!({"secret": "secret"})).expect(200)["has_secret"], true);
    send().expect(200);
    assert_eq!(server.list("/events").len(), 1);
}

#[test]
fn a_signature_over_the_url_uses_the_public_one_and_a_form_is_kept_as_sent() {
    let server = Server::dev_with(&["--public-url", PUBLIC_URL]);
    let source = new_source(&server, json!({"provider": "twilio", "secret": "secret"}));
    let url = text(&server.get(&source).expect(200)["url"]);
    assert_eq!(url, format!("{PUBLIC_URL}{source}/receive"));
    let twilio = |signed: String| twilio_sender(&server, &signed).with_header("Content-Type", FORM);
    let (path, form) = (format!("{source}/receive?next=%2Fa"), "To=%2b49&Body=a+b");
    let reply = twilio(format!("{url}?next=%2FaBodya bTo+49")).send("POST", &path, form);
    assert_eq!((reply.status, reply.header("content-type")), (200, Some("text/xml")));
    twilio(format!("{url}?next=%2Fa")).get(&path).expect(200);
    assert_eq!(column(&server.list("/events"), "payload"), [form, "next=%2Fa"]);

    twilio(format!("{}{path}Bodya bTo+49", server.url)).send("POST", &path, form).expect(401);
    assert!(text(&last_rejection(&server, &source)["reason"]).contains(&url));
}

#[test]
fn a_sendgrid_batch_is_one_event_for_each_new_element() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    let key = EcdsaKeyPair::generate(&ECDSA_P256_SHA256_ASN1_SIGNING).unwrap();
    let public = BASE64_STANDARD.encode(key.public_key().as_der().unwrap().as_ref());
    let source = new_source(&server, json!({"provider": "sendgrid", "secret": public}));
    server.endpoint(&receiver.url, json!({"source_id": 1, "ordered": true}));
    let element = |id: &u8| format!(r#"{{"sg_event_id": "{id}",  "event": "open"}}"#);

    for ids in [&[1, 2, 1][..], &[2, 3], &[]] {
        let body = format!("[{}]\r\n", ids.iter().map(element).collect::<Vec<_>>().join(",\r\n"));
        let time = (now_millis() / 1000).to_string();
        let signature =
            key.sign(&aws_lc_rs::rand::SystemRandom::new(), format!("{time}{body}").as_bytes());
        let headers = [
            ("X-Twilio-Email-Event-Webhook-Timestamp", &*time),
            ("X-Twilio-Email-Event-Webhook-Signature", &BASE64_STANDARD.encode(signature.unwrap())),
        ];
        post_to(&server, &source, &headers, body).expect(200);
    }
    assert_eq!(column(&server.list("/events"), "event_id"), ["1", "2", "3"]);
    let forwarded: Vec<_> = receiver.await_requests(3).iter().map(Seen::text).collect();
    assert_eq!(forwarded, [1, 2, 3].each_ref().map(element));
}

#[test]
fn a_custom_source_takes_a_described_signature_a_token_or_basic_credentials() {
    let server = Server::dev();
    let body = r#"{"data": {"id": "7"}}"#;
    let signed = json!({
        "header": "Authorization", "separator": ",", "prefix": "v1=", "timestamp": "signature:t=",
        "signed_string": "{timestamp}.{body}", "id": "body:data.id",
    });
    let token = json!({"auth": "token", "header": "Authorization", "prefix": "Bearer "});
    for (custom, proof, event_ids) in [
        (signed, stripe_signature("ann:pw", 0, body), "7"),
        (token, "Bearer ann:pw".into(), "null null"),
        (json!({"auth": "basic", "keep_equal_bodies": false}), "Basic YW5uOnB3".into(), "null"),
    ] {
        let source = new_source(
            &server,
            json!({"provider": "custom", "secret": "ann:pw", "custom": custom}),
        );
        let send =
            |proof: &str| post_to(&server, &source, &[("Authorization", proof)], body).status;
        assert_eq!([send(&proof), send(&proof), send(&proof[..proof.len() - 1])], [200, 200, 401]);
        let events = server.list(&format!("{source}/events"));
        assert_eq!(column(&events, "event_id").join(" "), event_ids);
        assert!(!events[0].to_string().contains(&proof));
    }
}

#[test]
fn a_standard_secret_is_taken_as_supabase_shows_it_and_one_like_polars_is_explained() {
    let server = Server::dev();
    let send = |source: &str, key: &str| {
        let time = (now_millis() / 1000).to_string();
        let mac = hex::decode(hmac_hex(key, format!("1.{time}.{{}}").as_bytes())).unwrap();
        let signature = format!("v1,{}", BASE64_STANDARD.encode(mac));
        let headers =
            [("webhook-id", "1"), ("webhook-timestamp", &time), ("webhook-signature", &signature)];
        post_to(&server, source, &headers, "{}").status
    };
    let with_secret =
        |secret: &str| json!({"name": "shop", "provider": "standard", "secret": secret});
    let encoded = |key: &str| format!("whsec_{}", BASE64_STANDARD.encode(key));

    let supabase = new_source(&server, with_secret(&format!("v1,{}", encoded("the key"))));
    assert_eq!(send(&supabase, "the key"), 200);

    server
        .post("/sources", with_secret("polar_whs_abc"))
        .expect_problem(422, "encode the whole text");
    let polar = new_source(&server, with_secret("looksLikeBase640"));
    assert_eq!(send(&polar, "looksLikeBase640"), 401);
    let rejection = last_rejection(&server, &polar);
    assert_eq!(rejection["code"], "secret_not_encoded");
    assert!(text(&rejection["reason"]).contains("encode the whole text"));
    server.patch(&polar, json!({"secret": encoded("looksLikeBase640")})).expect(200);
    assert_eq!(send(&polar, "looksLikeBase640"), 200);
}

#[test]
fn nextpdfs_last_retry_is_in_time_where_its_id_is_signed() {
    let server = Server::dev();
    let source = source_of(&server, "nextpdf");
    let send = |age: i64, id: &str, body: &str| {
        let time = (now_millis() / 1000 - age).to_string();
        let signature =
            format!("sha256={}", hmac_hex("secret", format!("{time}.{body}").as_bytes()));
        let headers = [
            ("X-NextPDF-Timestamp", &*time),
            ("X-NextPDF-Signature", &signature),
            ("X-NextPDF-Delivery-Id", id),
        ];
        post_to(&server, &source, &headers, body).status
    };
    let envelope =
        r#"{"delivery_id": "1", "job_id": "j", "event_type": "completed", "tenant_id": "t"}"#;
    assert_eq!(
        [510, 1_022, 1_400, 3_600].map(|age| send(age, "other", envelope)),
        [200, 200, 200, 401]
    );
    assert_eq!([send(510, "2", "{}"), send(0, "2", "{}")], [401, 200]);
    assert_eq!(stored(&server, &source, "event_id"), ["1", "2"]);
}
