//! What the receiver sees on the wire.

use hookgate_webhook::{http::HeaderMap, *};

use crate::support::*;

fn header_map(pairs: &[(&str, &str)]) -> HeaderMap {
    pairs.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect()
}

fn values(receiver: &Receiver, name: &str) -> Vec<String> {
    let (head, name) = (receiver.seen().heads.last().unwrap().clone(), format!("{name}: "));
    head.lines().filter_map(|line| line.strip_prefix(&name)).map(String::from).collect()
}

/// The last request's header names.
fn names(receiver: &Receiver) -> String {
    let head = receiver.seen().heads.last().unwrap().clone();
    let names = head.trim().lines().skip(1).map(|line| line.split(':').next().unwrap());
    names.collect::<Vec<_>>().join(" ")
}

#[tokio::test]
async fn header_names_go_out_as_their_format_or_their_owner_spells_them() {
    let receiver = Receiver::ok().await;
    let delivery = WebhookDelivery::new(on_loopback().build().unwrap());
    let delivery = delivery.with_egress_policy(local()).with_timeout(AMPLE);
    let plain = || WebhookRegistration::new("a", "acme", &receiver.url(), SECRET).unwrap();
    let own = [("x-api-key", "1"), (" X-API-key ", "2"), ("SOAPAction", "3"), ("accept", "a/b")];
    let cases = [
        (
            plain(),
            "Host User-Agent Accept Content-Type Content-Length X-NextPDF-Signature \
             X-NextPDF-Timestamp X-NextPDF-Delivery-Id X-NextPDF-Event",
        ),
        (
            plain().with_header_prefix("x-ACME".parse().unwrap()),
            "Host User-Agent Accept Content-Type Content-Length x-ACME-Signature \
             x-ACME-Timestamp x-ACME-Delivery-Id x-ACME-Event",
        ),
        (
            (own.iter().try_fold(plain(), |to, (name, value)| to.with_header(name, value)))
                .and_then(|to| to.with_format(Format::Standard))
                .unwrap(),
            "Host X-API-key SOAPAction accept User-Agent Content-Type Content-Length \
             webhook-id webhook-timestamp webhook-signature",
        ),
    ];
    for (registration, expected) in cases {
        assert!(delivery.deliver(&registration, &payload()).await);
        assert_eq!(names(&receiver), expected);
    }
}

#[tokio::test]
async fn a_spelling_changes_nothing_but_letter_case() {
    let (receiver, sender) = (Receiver::ok().await, on_loopback().build().unwrap());
    let (hook, extra) = (Hook::to(&receiver.url()), header_map(&[("x-tag", "a")]));
    let spellings = ["X-TAG: 1\r\nX-Tag", "X-Absent", "X-NEXTPDF-EVENT", ""].map(String::from);
    sender.attempt(&local(), hook.outgoing().headers(&extra).header_spellings(&spellings)).await;
    assert_eq!(
        names(&receiver),
        "Host X-Tag User-Agent Accept Content-Type Content-Length X-NextPDF-Signature \
         X-NextPDF-Timestamp X-NextPDF-Delivery-Id X-NextPDF-Event"
    );
    assert_eq!(values(&receiver, "Accept"), ["*/*"]);
}

#[tokio::test]
async fn empty_and_large_bodies_arrive_whole() {
    let (receiver, sender) = (Receiver::ok().await, on_loopback().build().unwrap());
    let hook = Hook::to(&receiver.url());
    let bodies = [vec![], (0..=255).cycle().take(5 << 20).collect(), vec![0xff]];
    for body in bodies.clone() {
        assert_eq!(sender.attempt(&local(), hook.carrying("t", body)).await.error, None);
    }
    assert!(receiver.seen().bodies == bodies);
}

#[tokio::test]
async fn url_credentials_become_basic_authentication() {
    let (receiver, sender) = (Receiver::ok().await, on_loopback().build().unwrap());
    for (credentials, basic) in [("ann:p%40ss", "Basic YW5uOnBAc3M="), ("ann", "Basic YW5uOg==")] {
        post(&sender, &receiver.url_on(&format!("{credentials}@receiver.test"))).await;
        assert_eq!(values(&receiver, "Authorization"), [basic]);
        assert_eq!(
            values(&receiver, "Host"),
            [format!("receiver.test:{}", receiver.address.port())]
        );
    }
}

#[tokio::test]
async fn odd_hosts_are_accepted_and_the_query_is_sent_untouched() {
    let (receiver, dns) = (Receiver::ok().await, Dns::always(&["127.0.0.1"]));
    let sender = Sender::builder().resolver(dns.clone()).build().unwrap();
    let query = "?sp=%2Ftriggers%2frun&q='a+b'&list[]=1&&%zz";
    for host in ["my_app.test", "bücher.test"] {
        post(&sender, &format!("{}{query}#fragment", receiver.url_on(host))).await;
        let head = receiver.seen().heads.last().unwrap().clone();
        assert!(head.starts_with(&format!("POST /hook{query} HTTP/1.1\r\n")), "{head}");
    }
    assert_eq!(*dns.asked.lock(), ["my_app.test", "xn--bcher-kva.test"]);
}

#[tokio::test]
async fn custom_headers_replace_defaults_but_never_signature_host_or_framing() {
    let (receiver, sender) = (Receiver::ok().await, on_loopback().build().unwrap());
    let hook = Hook::to(&receiver.url_on("ann:pw@receiver.test"));
    let allowed = [
        ("User-Agent", "mine"),
        ("Accept", "text/xml"),
        ("Content-Type", "text/xml"),
        ("Authorization", "Bearer t"),
    ];
    let reserved =
        ["host", "content-length", "transfer-encoding", "x-nextpdf-signature", "webhook-id"];
    let mut extra = header_map(&allowed);
    extra.extend(header_map(&[("x-tag", "a"), ("x-tag", "b")]));
    extra.extend(header_map(&reserved.map(|name| (name, "forged"))));
    sender.attempt(&local(), hook.outgoing().headers(&extra)).await;

    for (name, value) in allowed {
        assert_eq!(values(&receiver, name), [value]);
    }
    assert_eq!(values(&receiver, "X-Tag"), ["a", "b"]);
    assert!(!receiver.seen().heads[0].contains("forged"));
}

#[test]
fn a_bad_custom_header_is_named_and_its_value_is_not_shown() {
    let prefix = "X-Acme".parse().unwrap();
    let refusal = |name, value| custom_header(name, value, &prefix).unwrap_err().to_string();
    for name in
        ["HOST", "Content-Length", "Connection", "TE", "X-Acme-Signature", "Webhook-Signature"]
    {
        let expected =
            format!("the header `{}` is reserved and cannot be set", name.to_lowercase());
        assert_eq!(refusal(name, "hunter2"), expected);
    }
    for (name, value) in [
        ("x-key", "hunter2\r\nX: y"),
        ("x-key", "hunter2\0"),
        ("x-key", "hunter2é"),
        ("x-key: hunter2", ""),
    ] {
        let error = refusal(name, value);
        assert!(error.contains("x-key") && !error.contains("hunter2"), "{error}");
    }
    let (name, value) = custom_header(" X-Key ", " k\r\n", &prefix).unwrap();
    assert_eq!((name.as_str(), value.to_str().unwrap()), ("x-key", "k"));
}

#[tokio::test]
async fn a_prefix_replaces_x_nextpdf_for_sender_and_verifier() {
    let (recorder, prefix) =
        (Recorder::answering(&[200]), " X-Acme- ".parse::<HeaderPrefix>().unwrap());
    let to = registration("a", "acme").with_header_prefix(prefix.clone());
    offline_delivery(&recorder).deliver(&to.with_header("X-Key", "k").unwrap(), &payload()).await;
    let sent = &recorder.sent()[0];
    assert_eq!((sent.header("x-acme-event"), sent.header("x-key")), ("completed", "k"));
    assert!(!sent.request.headers().keys().any(|name| name.as_str().contains("nextpdf")));
    let verifier = Verifier::new(Format::NextPdf, [SECRET]).unwrap().prefix(prefix);
    assert_eq!(verifier.verify(sent.request.headers(), sent.request.body()), Ok(()));

    assert_eq!("X-NextPDF".parse(), Ok(HeaderPrefix::default()));
    assert!(["", "-", "X Acme", "X:", "é"].iter().all(|bad| bad.parse::<HeaderPrefix>().is_err()));
}

#[tokio::test]
async fn any_event_type_travels_in_one_header() {
    let (receiver, sender) = (Receiver::ok().await, on_loopback().build().unwrap());
    let hook = Hook::to(&receiver.url());
    let cases = [
        ("Push Hook", "Push Hook"),
        ("", ""),
        (" a", "%20a"),
        ("😀\r\nX: y", "%F0%9F%98%80%0D%0AX: y"),
    ];
    for (event_type, expected) in cases {
        sender.attempt(&local(), hook.carrying(event_type, "{}")).await;
        assert_eq!(values(&receiver, "X-NextPDF-Event"), [expected]);
    }
    let mut rng = fastrand::Rng::with_seed(5);
    for _ in 0..100 {
        let attempt = sender.attempt(&local(), hook.carrying(&awkward_text(&mut rng), "{}")).await;
        assert_eq!(attempt.error, None);
    }
    assert!(receiver.seen().heads.iter().all(|head| head.is_ascii() && head.lines().count() == 11));
}

#[tokio::test]
async fn nothing_is_sent_unsigned() {
    let (receiver, sender) = (Receiver::ok().await, on_loopback().build().unwrap());
    for keys in [vec![], vec![SigningKey::new(Format::Standard, SECRET).unwrap()]] {
        let attempt =
            sender.attempt(&local(), Hook { keys, ..Hook::to(&receiver.url()) }.outgoing()).await;
        assert_eq!(attempt.error.unwrap(), "no key can sign in the format nextpdf");
    }
    assert_eq!(receiver.counts(), (0, 0));
}
