//! `hookgate.publish`, in an application's own transactions.

use super::*;

fn with_receiver(nodes: usize, fields: Value) -> (Cluster, Receiver) {
    let (cluster, receiver) = (Cluster::of(nodes, ENDLESS), Receiver::answering(200));
    cluster.nodes[0].endpoint(&receiver.url, fields);
    (cluster, receiver)
}

fn publish(data: impl std::fmt::Display) -> String {
    format!("SELECT hookgate.publish('default', 'invoice.paid', '{data}')")
}

fn data_of(requests: &[Seen]) -> Vec<Value> {
    requests.iter().map(|seen| seen.json()["data"].take()).collect()
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_message_is_delivered_if_and_only_if_it_commits_in_whatever_order() {
    let (cluster, receiver) = with_receiver(2, json!({}));
    let (slow, quick) = (cluster.database().connect(), cluster.database().connect());
    slow.sql(&format!("BEGIN; {}", publish(1))).unwrap();
    quick.sql(&format!("BEGIN; {}; ROLLBACK", publish(2))).unwrap();
    quick.sql(&format!("{}; SELECT 1 / 0", publish(3))).unwrap_err();
    cluster.database().sql(&format!("BEGIN; {}", publish(4))).unwrap();
    let (undone, kept) = (publish(5), publish(6));
    quick.sql(&format!("BEGIN; SAVEPOINT s; {undone}; ROLLBACK TO s; {kept}; COMMIT")).unwrap();
    receiver.await_requests(1);
    receiver.stays_at(1);

    slow.sql("COMMIT").unwrap();
    assert_eq!(data_of(&receiver.await_requests(2)), [6, 1]);
    receiver.stays_at(2);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_delivery_whose_id_commits_late_and_unannounced_is_not_skipped() {
    let (cluster, receiver) = with_receiver(2, json!({}));
    // Holds up the commit of one message, which has its ids by then.
    let blocker = cluster.database().connect();
    let trap = "CREATE FUNCTION wait() RETURNS trigger LANGUAGE plpgsql
                    AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END';
                CREATE TRIGGER wait AFTER INSERT ON hookgate.messages FOR EACH ROW
                    WHEN (NEW.event_type = 'invoice.late') EXECUTE FUNCTION wait();
                SELECT pg_advisory_lock(1)";
    blocker.sql(trap).unwrap();
    thread::scope(|scope| {
        scope.spawn(|| cluster.nodes[0].publish("invoice.late", json!(1)));
        wait_until("its commit waits", || {
            let waiting = "SELECT count(*) FROM pg_stat_activity
                           WHERE datname = current_database() AND wait_event = 'advisory'";
            cluster.number(waiting) > 0
        });
        cluster.nodes[1].publish("invoice.paid", json!(2));
        receiver.await_requests(1);
        drop(blocker);
    });
    assert_eq!(data_of(&receiver.await_requests(2)), [2, 1]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn what_commits_while_no_node_runs_arrives_once_and_in_order() {
    let (mut cluster, receiver) = with_receiver(1, json!({"ordered": true}));
    assert!(cluster.nodes.remove(0).terminate().success());
    let many = "SELECT hookgate.publish('default', 'invoice.paid', to_json(n), ordering_key => (n % 50)::text)
                FROM generate_series(0, 1199) n";
    cluster.database().sql(many).unwrap();
    cluster.nodes = at_once(3, || cluster.start_node(&cluster.database().url));

    let mut numbers = data_of(&receiver.await_requests(1200));
    numbers.sort_by_key(|number| number.as_u64().unwrap() % 50);
    assert_eq!(numbers, (0..50).flat_map(|key| (key..1200).step_by(50)).collect::<Vec<_>>());
    receiver.stays_at(1200);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_text_of_data_is_kept() {
    let (cluster, receiver) = with_receiver(1, json!({}));
    let deep = format!("{}{}", "[".repeat(200), "]".repeat(200));
    let odd = r#"{"z": 1.10,  "a": 1e999, "a": "é\u00E9\/\u0000", "n": 12345678901234567890123}"#;
    for (index, data) in [odd, "null", &deep].into_iter().enumerate() {
        cluster.database().sql(&publish(data)).unwrap();
        let body = receiver.await_requests(index + 1)[index].text();
        assert!(body.contains(&format!(r#""data":{data},"#)), "{body}");
    }
    cluster.nodes[0].get("/messages").expect(200);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_optional_arguments_mean_what_they_do_in_the_api() {
    let (cluster, receiver) = with_receiver(1, json!({}));
    let api = &cluster.nodes[0];
    let keyed = |key: &str, data: u8| {
        format!(
            "SELECT hookgate.publish('default', 'invoice.paid', '{data}',
                 idempotency_key => '{key}', ordering_key => 'customer-1', job_id => 'job-1')"
        )
    };
    let by_api = |key: &str, data: u8| {
        let mut body = json!({"event_type": "invoice.paid", "data": data, "job_id": "job-1"});
        body["ordering_key"] = "customer-1".into();
        api.with_header("Idempotency-Key", key).post("/messages", body)
    };
    at_once(10, || cluster.database().sql(&keyed("sql first", 1)).unwrap());
    assert_eq!(receiver.await_requests(1)[0].json()["job_id"], "job-1");
    assert_eq!(by_api("sql first", 1).expect(202)["id"], api.list("/messages")[0]["id"]);
    by_api("sql first", 2).expect(409);

    by_api("api first", 3).expect(202);
    cluster.database().sql(&keyed("api first", 3)).unwrap();
    let refusal = cluster.database().sql(&keyed("api first", 4)).unwrap_err();
    assert!(refusal.starts_with("idempotency_key:"), "{refusal}");
    assert_eq!(data_of(&receiver.await_requests(2)), [1, 3]);
    receiver.stays_at(2);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_message_keeps_its_times_however_long_it_waits() {
    let (mut cluster, receiver) = with_receiver(1, json!({}));
    assert!(cluster.nodes.remove(0).terminate().success());
    let publish = |more: &str| {
        cluster.database().sql(&format!("SELECT hookgate.publish('default', 'a.b', '1', {more})"))
    };
    let times = "occurred_at => '2026-01-02 04:04:05.678+01', deliver_at => '2999-01-01 00:00Z'";
    publish("idempotency_key => 'undated'").unwrap();
    publish(&format!("idempotency_key => 'dated', {times}")).unwrap();
    publish(&format!("idempotency_key => 'dated', {times}")).unwrap();
    publish("idempotency_key => 'dated'").unwrap_err();
    cluster.database().sql("UPDATE hookgate.outbox SET created_at = 1000").unwrap();

    let node = cluster.start_node(&cluster.database().url);
    assert_eq!(receiver.await_requests(1)[0].json()["timestamp"], "1970-01-01T00:00:01.000+00:00");
    assert_eq!(node.await_list("/messages", 2)[1]["timestamp"], "2026-01-02T03:04:05.678Z");
    let waiting = node.await_list("/deliveries?status=pending", 1);
    assert_eq!(waiting[0]["next_attempt_at"], "2999-01-01T00:00:00.000Z");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_wide_fan_out_is_published_whole_in_several_chunks() {
    let cluster = Cluster::of(1, ENDLESS);
    let receiver = Receiver::answering(200);
    for _ in 0..50 {
        cluster.nodes[0].endpoint(&receiver.url, json!({"paused": true}));
    }
    cluster.database().sql(&format!("{} FROM generate_series(1, 100)", publish(1))).unwrap();
    cluster.nodes[0].await_list("/messages", 100);
    wait_until("every delivery is queued", || {
        cluster.number("SELECT count(*) FROM hookgate.queue") == 5000
    });
    assert!(cluster.number("SELECT count(DISTINCT xmin::text) FROM hookgate.deliveries") > 1);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_stalled_outbox_shows_in_the_metrics() {
    let cluster = Cluster::of(1, ENDLESS);
    let age = || {
        let metrics = cluster.nodes[0].get("/metrics").text();
        let mut values =
            metrics.lines().map(|line| line.strip_prefix("hookgate_outbox_age_seconds "));
        values.find_map(|value| value?.parse::<u64>().ok()).unwrap()
    };
    let blocker = cluster.database().connect();
    blocker.sql("BEGIN; LOCK hookgate.messages IN SHARE MODE").unwrap();
    cluster.database().sql(&publish(1)).unwrap();
    wait_until("the outbox has aged", || age() > 0);
    drop(blocker);
    wait_until("the outbox is empty", || age() == 0);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_bad_argument_is_an_error_there_and_then() {
    let cluster = Cluster::of(1, ENDLESS);
    let connection = cluster.database().connect();
    // An application's own settings must not change the checks.
    connection.sql("SET standard_conforming_strings = off").unwrap();
    for (arguments, words) in [
        ("'nobody', 'a.b', '{}'", "tenant: there is no tenant 'nobody'"),
        ("NULL, 'a.b', '{}'", "tenant:"),
        ("'default', NULL, '{}'", "event_type:"),
        ("'default', 'invoice paid', '{}'", "event_type:"),
        ("'default', 'invoice..paid', '{}'", "event_type:"),
        ("'default', 'Hookgate.delivery.dead', '{}'", "reserved"),
        ("'default', repeat('a', 256), '{}'", "event_type: must be 1 to 255 bytes"),
        ("'default', 'a.b', NULL", "data:"),
        ("'default', 'a.b', '{'", "type json"),
        ("'default', 'a.b', to_json(repeat('x', 5 << 20))", "limit of 5242880 bytes"),
        ("'default', 'a.b', '{}', job_id => ' '", "job_id:"),
        ("'default', 'a.b', '{}', deliver_at => 'infinity'", "deliver_at:"),
        ("'default', 'a.b', '{}', occurred_at => '0001-01-01 BC'", "occurred_at:"),
        ("'default', 'a.b', '{}', ordering_key => 'a' || chr(10) || 'b'", "ordering_key:"),
        ("'default', 'a.b', '{}', idempotency_key => repeat('é', 128)", "idempotency_key:"),
    ] {
        let outcome = connection.sql(&format!("SELECT hookgate.publish({arguments})"));
        assert!(outcome.as_ref().is_err_and(|e| e.contains(words)), "{arguments}: {outcome:?}");
    }
    assert!(cluster.nodes[0].list("/messages").is_empty());
}
