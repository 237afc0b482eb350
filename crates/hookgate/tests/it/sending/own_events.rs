//! The events by which an operator hears of trouble.

use super::*;

#[test]
fn they_go_only_to_the_default_tenants_endpoints_that_ask_and_never_cause_one_another() {
    let server = Server::dev();
    let (operator, others) = (Receiver::answering(200), Receiver::answering(200));
    let (customer, broken_operator) = (Receiver::answering(400), Receiver::answering(400));
    let acme = server.new_tenant("acme");
    server.endpoint(&operator.url, json!({"events": ["hookgate.delivery.dead"]}));
    server.endpoint(&broken_operator.url, json!({"events": ["hookgate.*"]}));
    server.endpoint(&others.url, json!({}));
    server.endpoint(&others.url, json!({"events": ["*"]}));
    acme.endpoint(&customer.url, json!({"id": "theirs"}));

    let delivery = acme.publish_one();
    let told = operator.await_requests(1)[0].json();
    assert_includes(&told, json!({"event_type": "hookgate.delivery.dead", "tenant_id": "default"}));
    let data = json!({
        "tenant_id": "acme", "endpoint_id": "theirs", "delivery_id": delivery,
        "attempts": 1, "last_http_status": 400,
    });
    assert_includes(&told["data"], data);

    // Whatever the operator's dead letter caused would arrive before this second event.
    server.await_list("/dead-letters", 1);
    acme.publish_one();
    server.await_list("/dead-letters", 2);
    operator.await_requests(2);
    operator.stays_at(2);
    assert_eq!((server.list("/messages").len(), others.count()), (2, 0));
}

#[test]
fn an_endpoints_failing_recovery_and_deactivation_are_each_told_once() {
    let server = Server::dev_with(&["--breaker-failures", "2"]);
    let (operator, customer) = (Receiver::answering(200), Receiver::answering(500));
    server.endpoint(&operator.url, json!({"events": ["hookgate.endpoint.*"]}));
    server.endpoint(&customer.url, json!({"id": "theirs", "retry": retry(10, 0.01)}));
    server.publish_one();
    assert_eq!(operator.await_requests(1)[0].json()["data"]["consecutive_failures"], 2);
    customer.answer(200);
    operator.await_requests(2);
    customer.answer(410);
    server.publish_one();

    let told: Vec<_> = operator.await_requests(3).iter().map(Seen::json).collect();
    let names =
        ["failing", "recovered", "disabled"].map(|name| format!("hookgate.endpoint.{name}"));
    assert_eq!(column(&told, "event_type"), names);
    assert!(told.iter().all(|event| event["data"]["endpoint_id"] == "theirs"));
}
