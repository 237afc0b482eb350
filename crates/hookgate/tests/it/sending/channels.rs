//! Channels narrow which endpoints get a message.

use super::*;

fn with_channels(channels: Value) -> Value {
    json!({"event_type": "invoice.paid", "data": channels, "channels": channels})
}

#[test]
fn an_endpoint_with_channels_gets_only_messages_that_share_one() {
    let (server, receiver) = sending_to(200, json!({}));
    server.endpoint(&receiver.url, json!({"id": "ab", "channels": ["a", "b"]}));
    let reached = |channels| {
        let accepted = server.post("/messages", with_channels(channels)).expect(202);
        column(accepted["deliveries"].as_array().unwrap(), "endpoint_id")
    };
    assert_eq!(reached(json!(["x", "b"])), ["hook", "ab"]);
    for others in [json!(null), json!([]), json!(["A"]), json!(["ab"])] {
        assert_eq!(reached(others), ["hook"]);
    }
    assert_eq!(column(&server.list("/messages?channel=b"), "channels"), [r#"["x","b"]"#]);

    server.patch("/endpoints/ab", json!({"channels": null})).expect(200);
    assert_eq!(reached(json!(["x"])), ["hook", "ab"]);
}

#[test]
fn a_backfill_keeps_to_the_channels_too() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    let messages = [json!(["a"]), json!(["b"]), json!([])].map(with_channels);
    server.post("/messages/batch", json!({"messages": messages})).expect(202);
    server.endpoint(&receiver.url, json!({"id": "hook", "channels": ["a"]}));
    let backfill = server.post("/endpoints/hook/backfill", json!({"since": "2020-01-01"}));
    assert_eq!(backfill.expect(202)["count"], 1);
    assert_eq!(receiver.await_requests(1)[0].json()["data"], json!(["a"]));
}

#[test]
fn channels_are_part_of_what_an_idempotency_key_compares() {
    let server = Server::dev();
    let publish = |channel: &str| {
        let message = json!({"event_type": "a.b", "data": 1, "channels": [channel]});
        server.with_header("Idempotency-Key", "once").post("/messages", message)
    };
    assert_eq!(publish("a").json["id"], publish("a").json["id"]);
    publish("b").expect(409);
}

#[test]
fn channels_that_can_never_match_are_refused() {
    let (server, receiver) = sending_to(200, json!({}));
    let forwarding =
        json!({"url": receiver.url, "source_id": server.source("secret"), "channels": ["a"]});
    server.post("/endpoints", forwarding).expect_invalid("channels");
    for channel in ["", "a\0b", &"x".repeat(5000)] {
        server.post("/messages", with_channels(json!([channel]))).expect_problem(422, "channels");
        server
            .patch("/endpoints/hook", json!({"channels": [channel]}))
            .expect_problem(422, "channels");
    }
}
