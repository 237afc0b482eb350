//! What is held, for how long, and within which budget.

use super::*;

fn held(api: &Api, source: i64) -> u64 {
    api.get(&format!("/sources/{source}")).expect(200)["held"].as_u64().unwrap()
}

fn large_event(number: usize) -> String {
    json!({"event_id": number, "event_type": "a", "padding": "x".repeat(10_000)}).to_string()
}

fn held_bytes(server: &Server) -> usize {
    let sql = "SELECT coalesce(sum(length(sealed)), 0) FROM held_requests";
    query(server, sql)[0].parse().unwrap()
}

#[test]
fn only_a_well_formed_signature_is_held_and_nothing_of_it_can_be_read() {
    let mut server = Server::dev();
    let source = server.source("typo");
    let path = format!("/sources/{source}");
    post_to(&server, &path, &[], event("unsigned")).expect(401);
    post_to(&server, &path, &[("X-Webhook-Signature", "sha256=12")], event("short")).expect(401);
    server.receive(source, "typo", "not JSON").expect(422);
    assert_eq!(held(&server, source), 0);

    server.receive(source, "secret", &event("a marker")).expect(401);
    assert!(server.terminate().success());
    let server = server.kill().start(&[]);
    assert_eq!(held(&server, source), 1);
    assert!(server.list("/events?containing=marker").is_empty());
    let as_hex =
        if server.install.database.is_some() { "encode(sealed, 'hex')" } else { "hex(sealed)" };
    let sealed = query(&server, &format!("SELECT lower({as_hex}) FROM held_requests"));
    assert!(!sealed[0].contains(&hex::encode("marker")));
}

#[test]
fn a_source_fills_a_quarter_all_fill_the_budget_and_the_oldest_go_first() {
    let server = Server::dev_with(&["--held-size", "400kB"]);
    let sources = [(); 6].map(|()| server.source("typo"));
    for source in sources {
        (0..30).for_each(|n| _ = server.receive(source, "secret", &large_event(n)).expect(401));
        wait_until("they are written", || held(&server, source) == 9);
        assert!(held_bytes(&server) <= 400_000);
    }
    assert_eq!(held(&server, sources[0]), 0);

    let last = format!("/sources/{}", sources[5]);
    server.patch(&last, json!({"secret": "secret"})).expect(200);
    server.call(&format!("POST {last}/recover")).expect(200);
    assert_eq!(stored(&server, &last, "event_id"), Vec::from_iter((21..30).map(|n| n.to_string())));

    let server = server.kill().start(&["--held-size", "100kB"]);
    wait_until("a lowered budget is kept", || held(&server, sources[4]) == 2);
    wait_until("by every source", || held_bytes(&server) <= 100_000);
}

#[test]
fn held_requests_expire_go_with_their_tenant_and_zero_holds_none() {
    let server = Server::dev();
    let acme = server.new_tenant("acme");
    let (erased, kept) = (acme.source("typo"), server.source("typo"));
    for source in [erased, kept] {
        server.receive(source, "secret", &event("1")).expect(401);
    }
    wait_until("they are written", || row_count(&server, "held_requests") == 2);
    assert!(server.delete("/tenants/acme").status < 300);
    wait_until("the tenant's is erased", || row_count(&server, "held_requests") == 1);

    let mut server = server.kill().start(&["--held-for", "1s"]);
    wait_until("the other expires", || row_count(&server, "held_totals") == 0);
    for flag in ["--held-size", "--held-for"] {
        server = server.kill().start(&[flag, "0"]);
        server.receive(kept, "secret", &event("1")).expect(401);
        assert_eq!(held(&server, kept), 0);
    }
}
