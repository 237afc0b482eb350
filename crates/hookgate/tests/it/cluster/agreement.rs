//! Any node takes any request, and all give the same answer.

use super::*;

#[test]
#[ignore = "needs PostgreSQL"]
fn of_fifty_copies_of_an_event_exactly_one_is_new() {
    let cluster = Cluster::of(3, ENDLESS);
    let (api, receiver) = (&cluster.nodes[0], Receiver::answering(200));
    let source = api.source("secret");
    api.endpoint(&receiver.url, json!({"source_id": source}));
    for event_id in 0..5 {
        let body = json!({"event_id": event_id, "event_type": "order.paid"}).to_string();
        let replies = cluster.at_once(50, |node| node.receive(source, "secret", &body));
        let count = |status| replies.iter().filter(|reply| reply.status == status).count();
        assert_eq!((count(201), count(200)), (1, 49));
        assert!(replies.iter().all(|reply| reply.json["id"] == replies[0].json["id"]));
    }
    api.await_list("/deliveries?status=succeeded", 5);
    assert_eq!((api.list("/events").len(), receiver.count()), (5, 5));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn fifty_publishes_under_one_key_make_one_message() {
    let cluster = Cluster::of(3, ENDLESS);
    let (api, receiver) = (&cluster.nodes[0], Receiver::answering(200));
    api.endpoint(&receiver.url, json!({}));
    for key in ["a", "b", "c", "d", "e"] {
        let replies = cluster.at_once(50, |node| {
            node.with_header("Idempotency-Key", key).post("/messages", message()).expect(202)
        });
        assert!(replies.iter().all(|reply| *reply == replies[0]));
    }
    api.await_list("/deliveries?status=succeeded", 5);
    assert_eq!((api.list("/messages").len(), receiver.count()), (5, 5));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_endpoint_made_on_one_node_gets_the_next_message_on_another() {
    let cluster = Cluster::of(2, ENDLESS);
    let receiver = Receiver::answering(200);
    for made in 1..=10 {
        cluster.nodes[0].endpoint(&receiver.url, json!({}));
        let accepted = cluster.nodes[1].publish("invoice.paid", json!({}));
        assert_eq!(accepted["deliveries"].as_array().unwrap().len(), made);
    }
    cluster.nodes[0].await_list("/deliveries?status=succeeded", 55);
    assert_eq!(receiver.count(), 55);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_new_secret_given_to_any_node_signs_the_next_message() {
    let cluster = Cluster::of(3, ENDLESS);
    let receiver = Receiver::answering(200);
    let id = cluster.nodes[0].endpoint(&receiver.url, json!({}));
    for round in 0..9 {
        let secret = format!("the secret of round number {round}");
        let rotation = json!({"secret": secret, "overlap_seconds": 0});
        let (rotator, publisher) = (&cluster.nodes[round % 3], &cluster.nodes[round / 3]);
        rotator.post(&format!("/endpoints/{id}/rotate-secret"), rotation).expect(200);
        publisher.publish_one();
        assert!(receiver.await_requests(round + 1)[round].is_signed_with(&secret));
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_revoked_key_stops_everywhere_within_five_seconds_even_unannounced() {
    let cluster = Cluster::of(3, ENDLESS);
    let used_everywhere = || {
        let made = cluster.nodes[0].post("/keys", json!({"scope": "read"})).expect(201);
        let callers: Vec<_> =
            cluster.nodes.iter().map(|node| node.with_key(&text(&made["key"]))).collect();
        callers.iter().for_each(|caller| drop(caller.get("/messages").expect(200)));
        (text(&made["id"]), callers)
    };
    let (id, announced) = used_everywhere();
    assert!(cluster.nodes[0].delete(&format!("/keys/{id}")).status < 300);
    announced[0].get("/messages").expect(401);
    let (_, unannounced) = used_everywhere();
    assert_eq!(cluster.database().sql("DELETE FROM hookgate.keys RETURNING id").unwrap().len(), 1);

    thread::sleep(Duration::from_secs(5));
    for caller in announced.iter().chain(&unannounced) {
        caller.get("/messages").expect(401);
    }
}
