//! Nothing here can open a socket: addresses go to the pure classifier or to a [`Recorder`].

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use hookgate_webhook::{ipnet::IpNet, *};

use crate::support::*;

const BLOCKED: &str = "Blocked SSRF destination:";

fn listed(name: &str) -> Vec<String> {
    serde_json::from_value(vectors("addresses")[name].take()).unwrap()
}

fn allowing(ranges: &[&str]) -> EgressPolicy {
    EgressPolicy::default().allow_ranges(ranges.iter().map(|range| range.parse().unwrap()))
}

fn passes(policy: &EgressPolicy, ip: &str) -> bool {
    policy.check_address(ip.parse().unwrap()).is_ok()
}

/// Delivers under the default policy, expecting a block. Gives the dead letter's error.
async fn blocked(url: &str, dns: Dns) -> String {
    let recorder = Recorder::answering(&[200]);
    let delivery = WebhookDelivery::new(offline(&dns, &recorder));
    let to = WebhookRegistration::new("a", "acme", url, SECRET).unwrap();
    assert!(!delivery.deliver(&to, &payload()).await, "{url}");
    let dead = delivery.dead_letters().remove(0);
    assert_eq!((recorder.sent().len(), dead.attempts(), dead.last_http_status()), (0, 1, None));
    let error = dead.last_error();
    error.strip_prefix(BLOCKED).expect(error).trim().to_owned()
}

#[test]
fn the_address_vectors_get_their_verdicts() {
    let (strict, open) = (EgressPolicy::default(), allowing(&["0.0.0.0/0", "::/0"]));
    for ip in listed("blocked") {
        let refusal = strict.check_address(ip.parse().unwrap()).expect_err(&ip);
        assert!(refusal.to_string().starts_with(BLOCKED));
        assert!(passes(&open, &ip), "{ip}");
    }
    for ip in listed("allowed") {
        assert!(passes(&strict, &ip), "{ip}");
    }
    for ip in listed("blocked_even_when_their_range_is_allowed") {
        assert!(!passes(&strict, &ip) && !passes(&open, &ip), "{ip}");
    }
}

#[test]
fn random_addresses_are_judged_as_the_ranges_say() {
    let ipv4: Vec<IpNet> =
        serde_json::from_value(vectors("addresses")["rule"]["ipv4_blocked"].take()).unwrap();
    let ipv6 =
        ["::/3", "4000::/2", "8000::/1", "2001::/23", "2001:db8::/32", "2002::/16", "3fff::/20"];
    let ranges: Vec<IpNet> =
        ipv4.into_iter().chain(ipv6.map(|range| range.parse().unwrap())).collect();
    let mut rng = fastrand::Rng::with_seed(3);
    for _ in 0..20_000 {
        // Near a range, where the mistakes are.
        let ip: IpAddr = match rng.choice(&ranges).unwrap().network() {
            IpAddr::V4(ip) => Ipv4Addr::from(ip.to_bits() ^ (rng.u32(..) >> rng.u32(..32))).into(),
            IpAddr::V6(ip) => Ipv6Addr::from(ip.to_bits() ^ (rng.u128(..) >> rng.u32(..40))).into(),
        };
        let in_range = ranges.iter().any(|range| range.contains(&ip));
        assert_eq!(EgressPolicy::default().check_address(ip).is_err(), in_range, "{ip}");
    }
}

#[test]
fn allowed_ranges_add_up_and_open_nothing_else() {
    let policy = allowing(&["10.1.0.0/16"]).allow_loopback();
    assert!(["10.1.2.3", "127.0.0.9", "::1"].iter().all(|ip| passes(&policy, ip)));
    assert!(!["10.2.0.1", "fc00::1", "::ffff:10.1.2.3"].iter().any(|ip| passes(&policy, ip)));
}

#[test]
fn an_embedded_ipv4_address_must_pass_by_itself() {
    assert!(!passes(&EgressPolicy::default(), "64:ff9b::b00:1"));
    assert!(passes(&allowing(&["64:ff9b::/96"]), "64:ff9b::b00:1"));
    let tunnelled =
        ["64:ff9b::a00:1", "::ffff:10.0.0.1", "::10.0.0.1", "2002:a00:1::", "2001::f5ff:fffe"];
    for ip in tunnelled {
        assert!(!passes(&allowing(&["::/0"]), ip), "{ip}");
        assert!(passes(&allowing(&["::/0", "10.0.0.0/8"]), ip), "{ip}");
    }
}

#[tokio::test]
async fn only_https_is_allowed() {
    for url in ["http://a.test/", "ftp://a.test/", "file:///hook", "mailto:ann@a.test"] {
        assert!(blocked(url, Dns::always(&[PUBLIC])).await.starts_with("only https is allowed"));
        let verdict = local().check_destination(&Destination::parse(url).unwrap());
        assert_eq!(verdict.is_ok(), url.starts_with("http:"));
    }
}

#[tokio::test]
async fn loopback_is_blocked_in_every_spelling_without_asking_dns() {
    for host in listed("hosts_that_mean_loopback").into_iter().chain(["[::1]".into()]) {
        let (url, dns) = (format!("https://{host}/"), Dns::always(&[PUBLIC]));
        blocked(&url, dns.clone()).await;
        assert!(dns.asked.lock().is_empty(), "{host}");
        assert!(
            EgressPolicy::default().check_destination(&Destination::parse(&url).unwrap()).is_err()
        );
    }
}

#[tokio::test(start_paused = true)]
async fn one_blocked_answer_blocks_a_name_and_so_does_no_answer() {
    let cases: [(&[&str], _); 5] = [
        (&[PUBLIC, "10.0.0.1"], "a.test resolves to a private address"),
        (&[PUBLIC, "fe80::1"], "a.test resolves to a link-local address"),
        (&[], "a.test has no address"),
        (&["fail"], "DNS: server failure"),
        (&["stall"], "DNS: timed out after 15 s"),
    ];
    for (answers, reason) in cases {
        assert_eq!(blocked("https://a.test/", Dns::always(answers)).await, reason);
    }
}

#[tokio::test(start_paused = true)]
async fn a_single_attempt_tells_a_missing_name_from_a_failing_resolver() {
    let dns = Dns::script(&[&[], &["fail"], &["stall"]]);
    let sender = offline(&dns, &Recorder::answering(&[200]));
    for outcome in [Outcome::Blocked, Outcome::Unresolved, Outcome::Unresolved] {
        assert_eq!(post(&sender, "https://a.test/").await.outcome, outcome);
    }
}

#[tokio::test(start_paused = true)]
async fn a_name_that_turns_to_loopback_is_blocked_at_the_next_attempt() {
    let dns = Dns::script(&[&[PUBLIC, "2600::1"], &["127.0.0.1"]]);
    let recorder = Recorder::answering(&[503]);
    let delivery = WebhookDelivery::new(offline(&dns, &recorder));
    delivery.deliver(&registration("a", "acme"), &payload()).await;

    let dialled: Vec<_> = recorder.sent().into_iter().flat_map(|sent| sent.addresses).collect();
    assert_eq!(format!("{dialled:?}"), "[11.0.0.1:443, [2600::1]:443]");
    let dead = delivery.dead_letters().remove(0);
    assert!(dead.last_error().starts_with(BLOCKED));
    assert_eq!((dead.attempts(), dead.last_http_status(), dns.asked.lock().len()), (2, None, 2));
}

#[tokio::test]
async fn only_a_name_that_does_not_exist_is_an_unknown_host() {
    let cases: [(&[&str], _); 3] = [
        (&[], (Outcome::Blocked, true)),
        (&["127.0.0.1"], (Outcome::Blocked, false)),
        (&["fail"], (Outcome::Unresolved, false)),
    ];
    for (answers, expected) in cases {
        let sender = offline(&Dns::always(answers), &Recorder::answering(&[200]));
        let hook = Hook::to("https://a.test/");
        let attempt = sender.attempt(&EgressPolicy::default(), hook.outgoing()).await;
        assert_eq!((attempt.outcome, attempt.unknown_host), expected);
    }
}
