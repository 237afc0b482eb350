//! The format `svix`.

use super::{wire::*, *};

const SECRET: &str = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw";

#[test]
fn the_data_alone_is_signed_under_both_names_with_the_messages_id_everywhere() {
    let (server, receiver) = sending_to(200, json!({"format": "svix", "secret": SECRET}));
    server.endpoint(&receiver.url, json!({"format": "svix", "secret": SECRET}));
    let shown = server.get("/endpoints/hook").expect(200);
    assert_includes(&shown, json!({"envelope": false, "retry_on": "any"}));
    let message = server.publish("invoice.paid", json!({"n": 1}));
    let delivery = text(&message["deliveries"][0]["id"]);
    server.await_status(&delivery, "succeeded");
    server.call(&format!("POST /deliveries/{delivery}/resend")).expect(202);

    for seen in receiver.await_requests(3) {
        assert_eq!(seen.text(), r#"{"n":1}"#);
        assert_eq!(seen.header("svix-id"), message["id"].as_str());
        assert_eq!(seen.header("svix-signature"), Some(&*standard_hmac(&seen, &json!(SECRET))));
        for name in ["id", "timestamp", "signature"] {
            assert_eq!(
                seen.header(&format!("svix-{name}")),
                seen.header(&format!("webhook-{name}"))
            );
        }
    }
}

#[test]
fn both_secrets_sign_during_a_rotation_and_the_attempt_still_shows_them_after_it() {
    let (server, receiver) = sending_to(200, json!({"format": "svix", "secret": SECRET}));
    let next = server.call("POST /endpoints/hook/rotate-secret").expect(200)["secret"].take();
    let delivery = server.publish_one();
    server.await_status(&delivery, "succeeded");
    let seen = &receiver.seen()[0];
    let signatures = Vec::from_iter(seen.header("svix-signature").unwrap().split(' '));
    assert_eq!(signatures, [json!(SECRET), next].map(|secret| standard_hmac(seen, &secret)));

    let ending = json!({"overlap_seconds": 0});
    let last = server.post("/endpoints/hook/rotate-secret", ending).expect(200)["secret"].take();
    let later = deliver(&server, &receiver, json!({}));
    assert_eq!(later.header("svix-signature"), Some(&*standard_hmac(&later, &last)));
    server.patch("/endpoints/hook", json!({"format": "nextpdf"})).expect(200);
    assert_eq!(
        server.await_attempts(&delivery, 1)["attempts"][0]["request"],
        request_of(seen, &[])
    );
}

#[test]
fn a_secret_or_a_header_that_does_not_suit_the_format_is_refused() {
    let (server, receiver) = sending_to(200, json!({"secret": "plain words"}));
    server.patch("/endpoints/hook", json!({"format": "svix"})).expect_invalid("secret");
    for (field, fields) in [
        ("secret", json!({"secret": "whsec_c2hvcnQ="})),
        ("headers.svix-id", json!({"headers": {"Svix-Id": "mine"}})),
        ("custom", json!({"custom": {"header": "X-Signature"}})),
    ] {
        let endpoint = merged(json!({"url": receiver.url, "format": "svix"}), &fields);
        server.post("/endpoints", endpoint).expect_invalid(field);
    }
}
