//! `--payload-retention`.

use super::*;

#[test]
fn finished_work_loses_its_payload_before_its_log_and_other_work_keeps_it() {
    let server = Server::dev_with(&["--payload-retention", "1s"]);
    let (healthy, refusing, source) =
        (echoing(200), Receiver::answering(400), server.source("secret"));
    server.endpoint(&healthy.url, json!({"events": ["finished"]}));
    server.endpoint(&healthy.url, json!({"id": "paused", "events": ["pending"], "paused": true}));
    server.endpoint(&refusing.url, json!({"events": ["dead"]}));
    let publish = |name: &str| {
        server
            .post(
                "/messages",
                json!({"event_type": name, "data": format!("{name}!"), "idempotency_key": name}),
            )
            .json
    };
    let [_, _, finished] = ["dead", "pending", "finished"].map(publish);
    server.receive(source, "secret", &event_about("1", "received!")).expect(201);

    let has = |list: &str, words: &str| json!(server.list(list)).to_string().contains(words);
    wait_until("the payloads go", || {
        !has("/messages", "finished!") && !has("/events", "received!")
    });
    assert!(has("/messages", "dead!") && has("/messages", "pending!"));
    assert_eq!((server.list("/messages").len(), server.list("/events").len()), (3, 1));
    assert_eq!(
        server.await_status(&text(&finished["deliveries"][0]["id"]), "succeeded")["attempt_count"],
        1
    );
    assert_eq!(publish("finished")["id"], finished["id"]);

    server.patch("/endpoints/paused", json!({"paused": false})).expect(200);
    assert_eq!(healthy.await_requests(2)[1].json()["data"], "pending!");
    wait_until("that payload goes too", || !has("/messages", "pending!"));
}
