//! How much is sent at once, and who gets the slots.

use std::process::Command;

use super::*;

/// Endpoints that never give up on a [`Gate`] by themselves.
fn add_patient_endpoints(api: &Api, gate: &Gate, count: usize) {
    for _ in 0..count {
        api.endpoint(&gate.url, json!({"timeout_seconds": 300, "events": ["invoice.*"]}));
    }
}

fn assert_a_new_endpoint_is_served(api: &Api) {
    let receiver = Receiver::answering(200);
    api.endpoint(&receiver.url, json!({"events": ["ping"]}));
    api.await_status(&text(&api.publish("ping", json!({}))["deliveries"][0]["id"]), "succeeded");
}

#[test]
fn max_concurrency_holds_and_can_be_raised_under_way() {
    let (server, gate) = (Server::dev(), Gate::new());
    let id = server.endpoint(&gate.url, json!({"max_concurrency": 3, "timeout_seconds": 300}));
    publish_many(&server, 100, json!({}));
    gate.holds(3);
    server.patch(&format!("/endpoints/{id}"), json!({"max_concurrency": 5})).expect(200);
    gate.holds(5);
    gate.open(200);
    server.await_list("/deliveries?status=succeeded", 100);
    assert_eq!((gate.count(), gate.most_at_once()), (100, 5));
}

#[test]
fn a_rate_limit_spaces_the_attempts() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    server.endpoint(&receiver.url, json!({"rate_limit": 20}));
    let before = std::time::Instant::now();
    publish_many(&server, 25, json!({}));
    for seen in receiver.await_requests(25) {
        let earliest = 50 * seen.index as u128;
        assert!((seen.at - before).as_millis() + 15 >= earliest, "{} was early", seen.index);
    }
}

#[test]
fn lifting_a_rate_limit_takes_effect_at_once() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    let id = server.endpoint(&receiver.url, json!({"rate_limit": 0.001}));
    publish_many(&server, 3, json!({}));
    receiver.await_requests(1);
    receiver.stays_at(1);
    server.patch(&format!("/endpoints/{id}"), json!({"rate_limit": null})).expect(200);
    receiver.await_requests(3);
}

#[test]
fn timeout_seconds_ends_an_attempt_as_a_transport_failure() {
    let (server, receiver) = (Server::dev(), Receiver::scripted(|_| Answer::Hang));
    server.endpoint(&receiver.url, json!({"timeout_seconds": 0.2, "retry": retry(2, 0.0)}));
    let delivery = server.await_status(&server.publish_one(), "dead");
    assert_eq!(delivery["attempt_count"], 2);
    for attempt in delivery["attempts"].as_array().unwrap() {
        assert!((200..15_000).contains(&attempt["duration_ms"].as_i64().unwrap()), "{attempt}");
        assert!(text(&attempt["error"]).to_lowercase().contains("timed out"), "{attempt}");
        assert_eq!(attempt["http_status"], Value::Null);
    }
}

#[test]
fn a_tenant_at_its_cap_leaves_the_others_alone() {
    let (server, gate) = (Server::dev_with(&["--max-in-flight-per-tenant", "8"]), Gate::new());
    add_patient_endpoints(&server, &gate, 12);
    publish_many(&server, 1, json!({}));
    // The last eighth is kept for endpoints that are known to be quick.
    gate.holds(7);
    assert_a_new_endpoint_is_served(&server.new_tenant("other"));
    gate.open(200);
    server.await_list("/deliveries?status=succeeded", 12);
    assert!(gate.most_at_once() <= 8);
}

#[test]
fn the_overall_cap_holds_across_tenants() {
    let (server, gate) = (Server::dev_with(&["--max-in-flight", "8"]), Gate::new());
    let tenants = ["one", "two", "three"].map(|id| server.new_tenant(id));
    for tenant in &tenants {
        add_patient_endpoints(tenant, &gate, 4);
        publish_many(tenant, 1, json!({}));
    }
    gate.holds(7);
    gate.open(200);
    server.for_tenant("*").await_list("/deliveries?status=succeeded", 12);
    assert!(gate.most_at_once() <= 8);
}

#[test]
fn hanging_endpoints_under_heavy_traffic_hold_up_nobody() {
    let (server, gate) = (Server::dev_with(&["--max-in-flight", "32"]), Gate::new());
    add_patient_endpoints(&server, &gate, 4);
    publish_many(&server, 500, json!({}));
    // The first attempt of each, and half of the slots.
    gate.holds(4 + 16);
    assert_a_new_endpoint_is_served(&server);
    assert_a_new_endpoint_is_served(&server.new_tenant("other"));
    assert_eq!(gate.count(), 20);
}

#[test]
fn a_large_message_to_hanging_endpoints_takes_only_its_tenants_share_of_the_bytes() {
    let (server, gate, other_gate) = (Server::dev(), Gate::new(), Gate::new());
    add_patient_endpoints(&server, &gate, 16);
    publish_many(&server, 1, json!("x".repeat(5_000_000)));
    // The twelfth fills seven eighths of 64 MiB.
    gate.holds(12);
    assert_a_new_endpoint_is_served(&server);
    let other = server.new_tenant("other");
    add_patient_endpoints(&other, &other_gate, 1);
    publish_many(&other, 10, json!("x".repeat(100_000)));
    other_gate.holds(10);
    gate.open(200);
    server.await_list("/deliveries?status=succeeded", 17);
}

#[test]
fn test_sends_are_capped_for_each_tenant_and_in_all() {
    let (server, gate) = (Server::dev(), Gate::new());
    let tenants = ["a", "b", "c", "d", "e"].map(|id| server.new_tenant(id));
    for tenant in &tenants {
        tenant.endpoint(&gate.url, json!({"id": "hook", "timeout_seconds": 60}));
    }
    let test = |tenant: &Api| tenant.call("POST /endpoints/hook/test");
    std::thread::scope(|scope| {
        for (index, tenant) in tenants[..4].iter().enumerate() {
            for _ in 0..8 {
                scope.spawn(move || test(tenant).expect(200));
            }
            gate.await_requests(8 * (index + 1));
            test(tenant).expect_problem(503, "8 for a tenant");
        }
        test(&tenants[4]).expect_problem(503, "32 in all");
        gate.open(200);
    });
    assert_eq!(test(&tenants[0]).expect(200)["http_status"], 200);
}

#[test]
fn the_caps_fit_a_low_limit_on_open_files() {
    let (install, gate) = (Install::new(), Gate::new());
    let mut shell = Command::new("sh");
    shell.args(["-c", r#"ulimit -n 128 && exec "$0" serve --dev"#]).arg(binary());
    let server = install.run(install.configure(&mut shell));
    assert!(server.log().contains("128 open files allows only 16 attempts"), "{}", server.log());
    add_patient_endpoints(&server, &gate, 4);
    publish_many(&server, 64, json!({}));
    gate.holds(4 + 8);
    gate.open(200);
    let deliveries = server.await_list("/deliveries?status=succeeded", 256);
    assert!(deliveries.iter().all(|delivery| delivery["attempt_count"] == 1));
    assert!(gate.most_at_once() <= 16);
}

#[test]
fn a_tenants_rate_limit_holds_each_endpoint_that_has_none_of_its_own() {
    let server = Server::dev();
    let acme = server.new_tenant("acme");
    server.patch("/tenants/acme", json!({"rate_limit": 0})).expect_invalid("rate_limit");
    server.patch("/tenants/acme", json!({"rate_limit": 0.001})).expect(200);
    let [first, second, own] = [(); 3].map(|()| Receiver::answering(200));
    acme.endpoint(&first.url, json!({}));
    acme.endpoint(&second.url, json!({}));
    acme.endpoint(&own.url, json!({"rate_limit": 1000}));
    publish_many(&acme, 3, json!({}));
    own.await_requests(3);
    for limited in [&first, &second] {
        limited.await_requests(1);
        limited.stays_at(1);
    }

    server.patch("/tenants/acme", json!({"rate_limit": null})).expect(200);
    first.await_requests(3);
    second.await_requests(3);
}
