//! Finding what failed by its status code, and recovering everything since a time.

use super::*;

#[test]
fn deliveries_are_found_by_the_code_or_class_of_their_last_attempt() {
    let receiver =
        Receiver::scripted(|seen| Answer::Status(text(&seen.json()["data"]).parse().unwrap()));
    let server = Server::dev();
    server.endpoint(&receiver.url, json!({"retry": retry(1, 0.0)}));
    let sent = [204, 404, 422, 503].map(|status| publish_with(&server, json!({"data": status})));
    publish_with(&server, json!({"deliver_at": in_seconds(3600)}));
    server.await_list("/deliveries?status=pending", 1);
    let found = |status| {
        column(
            &server.list(&format!("/deliveries?limit=1&http_status={status}")),
            "last_http_status",
        )
    };
    assert_eq!(found("404"), ["404"]);
    assert_eq!(found("4xx"), ["404", "422"]);
    assert_eq!(found("5XX"), ["503"]);

    receiver.answer(200);
    server.call(&format!("POST /deliveries/{}/resend", sent[1])).expect(202);
    server.await_status(&sent[1], "succeeded");
    assert_eq!((found("4xx"), found("2xx").len()), (vec!["422".to_owned()], 2));
    for bad in ["abc", "10xx", "42", "-1", "%C3%A9x"] {
        server.get(&format!("/deliveries?http_status={bad}")).expect_invalid("http_status");
    }
}

#[test]
fn a_recovery_sends_the_dead_and_the_missed_of_its_period_once() {
    let (server, receiver) = sending_to(400, json!({}));
    let dies =
        |data: &str| server.await_status(&publish_with(&server, json!({"data": data})), "dead");
    dies("too early");
    let since = a_moment();
    dies("dead");
    receiver.answer(200);
    deliver(&server, &receiver, json!({"data": "delivered"}));
    server.delete("/endpoints/hook").expect(204);
    server.publish("invoice.paid", json!("missed"));
    let period = json!({"since": since, "until": a_moment()});
    server.publish("invoice.paid", json!("too late"));
    server.post("/endpoints/hook/recover", period.clone()).expect(409);
    server.patch("/endpoints/hook", json!({"active": true})).expect(200);

    let task = server.not_waiting().post("/endpoints/hook/recover", period.clone()).expect(202);
    assert_includes(
        &server.await_task(&task),
        json!({"kind": "recover", "status": "finished", "done": 2}),
    );
    server.await_list("/deliveries?status=succeeded", 3);
    let mut again = data_seen(&receiver).split_off(3);
    again.sort();
    assert_eq!(again, ["dead", "missed"]);
    assert_eq!(server.post("/endpoints/hook/recover", period).expect(202)["count"], 0);
    let backwards = json!({"since": since, "until": "2020-01-01"});
    server.post("/endpoints/hook/recover", backwards).expect_invalid("until");
}
