//! Many workers at once, on one node or several.

use super::*;

/// Each worker takes and acknowledges until all are done. No delivery may be offered twice.
fn share_out(server: &Server, workers: &[Api]) {
    publish_many(server, 200, json!({}));
    let taken = numbered_at_once(6, |number| {
        let (worker, mut all, mut last) =
            (&workers[number % workers.len()], Vec::new(), Vec::new());
        loop {
            last =
                column(&poll(worker, json!({"ack": last, "limit": 7, "lease_seconds": 600})), "id");
            all.extend(last.clone());
            if last.is_empty() {
                return all;
            }
        }
    });
    let (mut taken, mut succeeded) =
        (taken.concat(), column(&server.list("/deliveries?status=succeeded"), "id"));
    taken.sort();
    succeeded.sort();
    assert_eq!((taken.len(), taken), (200, succeeded));
}

fn two_nodes() -> (Server, Server, [Api; 2]) {
    let first = Install::postgres().start(&[]);
    let (second, worker) = (first.install.start(&[]), first.poll_endpoint(json!({})));
    let workers = [worker.clone(), second.with_key(&worker.key)];
    (first, second, workers)
}

#[test]
fn workers_share_the_work_and_none_gets_anothers() {
    let (server, worker) = polling(json!({}));
    share_out(&server, &[worker]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn workers_on_two_nodes_share_the_work_too() {
    let (first, _second, workers) = two_nodes();
    share_out(&first, &workers);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_worker_gets_what_another_node_or_sql_published_and_acknowledges_at_any_node() {
    let (first, second, [here, there]) = two_nodes();
    let taken = std::thread::scope(|scope| {
        let waiting = scope.spawn(|| take(&there, json!({})));
        first.publish_one();
        waiting.join().unwrap()
    });
    second.kill();
    assert_eq!(acknowledge(&here, &taken), 1);

    query(&first, "SELECT hookgate.publish('default', 'a.b', '7')");
    assert_eq!(column(&take(&here, json!({})), "payload"), ["7"]);
}
