//! Polling, while nodes and workers die.

use std::{
    collections::BTreeSet,
    sync::atomic::{AtomicBool, Ordering::SeqCst},
    thread::{self, sleep},
    time::Duration,
};

use parking_lot::Mutex;

use super::{
    crashes::{FLAGS, setting},
    *,
};

/// Messages are numbered from 0, and a number's ordering key is its remainder by this.
const KEYS: usize = 5;
const WORKERS: u64 = 3;

#[derive(Default)]
struct Trial {
    nodes: Mutex<Vec<Api>>,
    published: Mutex<usize>,
    /// Those that a worker has handled, whether or not its acknowledgement arrived.
    handled: Mutex<BTreeSet<usize>>,
    faults: Mutex<Vec<String>>,
    stops_publishing: AtomicBool,
    stops_working: AtomicBool,
}

/// Ends the trial's threads, also when the test fails.
struct Ending<'a>(&'a Trial);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.0.stops_publishing.store(true, SeqCst);
        self.0.stops_working.store(true, SeqCst);
    }
}

impl Trial {
    /// Calls any node. `None` if it is dead or busy.
    fn call(&self, key: Option<&str>, path: &str, body: &Value) -> Option<Value> {
        let node = fastrand::choice(self.nodes.lock().clone())?;
        let node = key.map_or(node.clone(), |key| node.with_key(key));
        let reply = node.try_send("POST", path, body.to_string().as_bytes());
        match reply {
            Some(reply) if reply.status < 300 => return Some(reply.json),
            Some(reply) if reply.status != 503 => self.faults.lock().push(reply.text()),
            _ => {}
        }
        sleep(Duration::from_millis(10));
        None
    }

    fn publish(&self) {
        while !self.stops_publishing.load(SeqCst) {
            let number = *self.published.lock();
            let message = json!({"event_type": "a.b", "data": number, "ordering_key": (number % KEYS).to_string(), "idempotency_key": number.to_string()});
            // It stays only a little ahead of the workers, so that the trial ends soon.
            if number > self.handled.lock().len() + 30 {
                sleep(Duration::from_millis(10));
            } else if self.call(None, "/messages", &message).is_some() {
                *self.published.lock() += 1;
            }
        }
    }

    /// To a node, a killed worker is one that never reports on what it took. This one dies before
    /// it has handled a batch, or after that but before it acknowledges.
    fn work(&self, token: &str, mut random: fastrand::Rng) {
        let mut ack = Vec::new();
        while !self.stops_working.load(SeqCst) {
            let call = json!({"ack": ack, "limit": 2, "wait_seconds": 0.1, "lease_seconds": 0.3});
            let Some(reply) = self.call(Some(token), "/poll", &call) else { continue };
            let (taken, fate) = (reply["deliveries"].as_array().unwrap(), random.u8(..12));
            if fate > 0 {
                taken.iter().for_each(|it| self.handle(text(&it["payload"]).parse().unwrap()));
            }
            ack = if fate > 1 { column(taken, "id") } else { Vec::new() };
        }
    }

    fn handle(&self, number: usize) {
        let mut handled = self.handled.lock();
        if let Some(before) = number.checked_sub(KEYS).filter(|it| !handled.contains(it)) {
            self.faults.lock().push(format!("{number} overtook {before}"));
        }
        handled.insert(number);
    }

    fn flows(&self) {
        let before = self.handled.lock().len();
        wait_until("more is handled", || self.handled.lock().len() > before + 10);
    }
}

fn run(install: Install, node_count: usize) {
    let (kills, seed) = (setting("HOOKGATE_CRASH_KILLS", 5), setting("HOOKGATE_CRASH_SEED", 1));
    let (trial, mut random) = (&Trial::default(), fastrand::Rng::with_seed(seed));
    let mut nodes = Vec::from_iter((0..node_count).map(|_| install.start(FLAGS)));
    let token = &nodes[0].poll_endpoint(json!({"ordered": true, "retry": retry(1000, 0.0)})).key;
    let route_to =
        |nodes: &[Server]| *trial.nodes.lock() = nodes.iter().map(|it| Api::clone(it)).collect();
    route_to(&nodes);

    thread::scope(|scope| {
        let (_ending, publisher) = (Ending(trial), scope.spawn(|| trial.publish()));
        for number in 0..WORKERS {
            scope.spawn(move || trial.work(token, fastrand::Rng::with_seed(seed + number)));
        }
        for _ in 0..kills {
            trial.flows();
            sleep(Duration::from_millis(random.u64(..100)));
            let victim = nodes.remove(random.usize(..nodes.len()));
            route_to(&nodes);
            nodes.push(victim.kill().start(FLAGS));
            route_to(&nodes);
        }
        trial.flows();
        trial.stops_publishing.store(true, SeqCst);
        publisher.join().unwrap();
        nodes[0].await_list("/deliveries?status=pending", 0);
    });

    let handled = trial.handled.lock();
    let lost = Vec::from_iter((0..*trial.published.lock()).filter(|it| !handled.contains(it)));
    assert_eq!((&*trial.faults.lock(), lost), (&vec![], vec![]), "{kills} kills, seed {seed}");
    assert_eq!(nodes[0].list("/deliveries?status=succeeded").len(), handled.len());
}

#[test]
fn kills_of_the_node_and_its_workers_lose_nothing_and_keep_each_keys_order() {
    run(Install::new(), 1);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn kills_among_three_nodes_and_their_workers_lose_nothing_and_keep_each_keys_order() {
    run(Install::postgres(), 3);
}
