//! A delivery that is scheduled far ahead holds back its ordering key, and that must be visible.

use super::*;

fn health(api: &Api) -> Value {
    api.get("/endpoints/hook").expect(200)["health"].take()
}

fn attention(api: &Api) -> Value {
    api.get("/overview").expect(200)["attention"].take()
}

fn gauge_is(api: &Api, count: usize) -> bool {
    api.get("/metrics").text().contains(&format!("\nhookgate_held_endpoints {count}\n"))
}

#[test]
fn the_health_and_the_overview_name_the_delivery_that_holds_a_key() {
    let (server, _receiver) = sending_to(200, json!({"ordered": true}));
    let scheduled = json!({"ordering_key": "order-7", "deliver_at": in_seconds(3600)});
    let first = publish_with(&server, scheduled.clone());
    // Nothing is late while only scheduled deliveries wait.
    let second = publish_with(&server, scheduled.clone());
    server.await_status(&publish_with(&server, json!({"ordering_key": "other"})), "succeeded");
    assert_includes(&health(&server), json!({"status": "healthy", "held": null}));
    assert_eq!(attention(&server), json!([]));

    let behind = publish_with(&server, json!({"ordering_key": "order-7"}));
    let held = health(&server);
    assert_eq!(held["status"], "degraded");
    assert_includes(&held["held"], json!({"ordering_key": "order-7", "delivery_id": first}));
    assert_eq!(millis(&held["held"]["until"]), millis(&scheduled["deliver_at"]));
    assert!(["order-7", &first].iter().all(|word| text(&held["reason"]).contains(word)), "{held}");
    for api in [&*server, &server.for_tenant("*")] {
        assert_eq!(attention(api)[0]["health"], held);
    }
    assert_eq!(attention(&server.new_tenant("acme")), json!([]));
    wait_until("the gauge counts it", || gauge_is(&server, 1));

    server.call(&format!("POST /deliveries/{first}/cancel")).expect(200);
    assert_eq!(health(&server)["held"]["delivery_id"], second);
    server.call(&format!("POST /deliveries/{second}/cancel")).expect(200);
    server.await_status(&behind, "succeeded");
    assert_includes(&health(&server), json!({"status": "healthy", "held": null}));
    assert_eq!(attention(&server), json!([]));
    wait_until("the gauge falls", || gauge_is(&server, 0));
}

#[test]
fn a_key_that_waits_for_a_retry_is_not_reported_as_held() {
    let (server, _receiver) = sending_to(500, json!({"ordered": true, "retry": retry(2, 3600.0)}));
    let first = server.publish_one();
    server.publish_one();
    server.await_attempts(&first, 1);
    assert_includes(&health(&server), json!({"consecutive_failures": 1, "held": null}));
}
