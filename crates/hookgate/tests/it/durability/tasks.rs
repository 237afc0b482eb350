//! `kill -9` in the middle of wide batches and of every long operation.

use std::{
    collections::{HashMap, HashSet},
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
    thread::{self, sleep},
    time::Duration,
};

use parking_lot::Mutex;

use super::{
    crashes::{FLAGS, setting},
    *,
};

/// To each of the endpoints, so that the batch makes 2,100 deliveries.
const WIDE: usize = 700;
/// Published while two of them are inactive.
const MISSED: usize = 100;
const KEYS: usize = 100;
const ENDPOINTS: [&str; 3] = ["steady", "switched", "gone"];

/// A customer who goes through every long operation, and repeats each call that got no answer.
struct Customer {
    api: Mutex<Api>,
    /// Calls that have begun, so that a kill can be aimed at one.
    calls: AtomicUsize,
    receiver: Receiver,
    gone: Receiver,
    ledger: Arc<Mutex<Ledger>>,
}

#[derive(Default)]
struct Ledger {
    /// The numbers that arrived at each URL.
    arrived: HashMap<String, HashSet<usize>>,
    faults: Vec<String>,
}

impl Customer {
    fn of(server: &Server) -> Self {
        let ledger = Arc::<Mutex<Ledger>>::default();
        let keeper = ledger.clone();
        let receiver = Receiver::scripted(move |seen| {
            let number = seen.json()["data"].as_u64().unwrap() as usize;
            let Ledger { arrived, faults } = &mut *keeper.lock();
            let arrived = arrived.entry(seen.target.clone()).or_default();
            if number >= KEYS && !arrived.contains(&(number - KEYS)) {
                faults.push(format!("{number} overtook at {}", seen.target));
            }
            arrived.insert(number);
            Answer::Status(200)
        });
        let (api, gone) = (Api::clone(server).into(), Receiver::answering(410));
        Self { api, calls: 0.into(), receiver, gone, ledger }
    }

    /// One tenant's whole life.
    fn round(&self, tenant: &str) {
        let call = |request: &str, body: Value| self.call(tenant, request, body);
        let change = |id: &str, fields| call(&format!("PATCH /endpoints/{id}"), fields);
        let url = |id: &str| format!("{}/{tenant}/{id}", self.receiver.url);
        let publish = |numbers: std::ops::Range<usize>| {
            let message = |n: usize| json!({"event_type": "a", "data": n, "ordering_key": (n % KEYS).to_string(), "idempotency_key": n.to_string()});
            call("POST /messages/batch", json!({"messages": Vec::from_iter(numbers.map(message))}))
        };
        self.call("default", "POST /tenants", json!({"id": tenant}));
        for (id, url, fields) in [
            ("steady", url("steady"), json!({"ordered": true})),
            ("switched", url("switched"), json!({"paused": true})),
            ("gone", self.gone.url.clone(), json!({"ordered": true, "paused": true})),
        ] {
            call("POST /endpoints", merged(json!({"id": id, "url": url}), &fields));
        }

        self.calls.fetch_add(1, SeqCst);
        publish(0..WIDE);
        self.calls.fetch_add(1, SeqCst);
        change("switched", json!({"ordered": true}));
        self.calls.fetch_add(1, SeqCst);
        call("DELETE /endpoints/switched", Value::Null);
        change("gone", json!({"paused": false}));
        wait_until("all are dead letters", || {
            call("GET /dead-letters/count", Value::Null)["count"] == WIDE
        });
        let inactive_since = a_moment();
        publish(WIDE..WIDE + MISSED);

        change("switched", json!({"active": true}));
        change("gone", json!({"active": true, "paused": true, "url": url("gone")}));
        self.calls.fetch_add(1, SeqCst);
        call("POST /dead-letters/replay", json!({}));
        for id in ["switched", "gone"] {
            self.calls.fetch_add(1, SeqCst);
            call(&format!("POST /endpoints/{id}/backfill"), json!({"since": inactive_since}));
            change(id, json!({"paused": false}));
        }
        for id in ENDPOINTS {
            let target = format!("/hook/{tenant}/{id}");
            let count = || self.ledger.lock().arrived.get(&target).map_or(0, HashSet::len);
            for some in (0..=WIDE + MISSED).step_by(KEYS) {
                wait_until(&format!("{some} arrive at {target}"), || count() >= some);
            }
        }
        self.calls.fetch_add(1, SeqCst);
        call("DELETE /dead-letters?all=true", Value::Null);
        self.calls.fetch_add(1, SeqCst);
        self.call("default", &format!("DELETE /tenants/{tenant}"), Value::Null);
    }

    fn call(&self, tenant: &str, request: &str, body: Value) -> Value {
        let ((method, path), mut is_repeat) = (request.split_once(' ').unwrap(), false);
        eventually(&format!("{request} is answered"), || {
            let api = self.api.lock().for_tenant(tenant);
            let reply = api.try_send(method, path, body.to_string().as_bytes());
            let was_repeat = std::mem::replace(&mut is_repeat, true);
            let reply = reply.filter(|reply| reply.status != 503)?;
            let was_done =
                was_repeat && ["duplicate_id", "not_found"].contains(&&*text(&reply.json["code"]));
            assert!(reply.status < 300 || was_done, "{request}: {}", reply.text());
            Some(reply.json)
        })
    }
}

#[test]
fn random_kills_of_tasks_and_wide_batches_lose_nothing_and_keep_order() {
    let (kills, seed) = (setting("HOOKGATE_CRASH_KILLS", 8), setting("HOOKGATE_CRASH_SEED", 1));
    let mut random = fastrand::Rng::with_seed(seed);
    let mut server = Install::new().start(FLAGS);
    let (customer, is_over) = (Arc::new(Customer::of(&server)), Arc::new(AtomicBool::new(false)));
    let rounds = thread::spawn({
        let (customer, is_over) = (customer.clone(), is_over.clone());
        move || {
            let rounds = (0..).take_while(|_| !is_over.load(SeqCst));
            rounds.map(|round| customer.round(&format!("round{round}"))).count()
        }
    });
    let mut calls = 0;
    for left in (0..kills).rev() {
        while customer.calls.load(SeqCst) == calls && !rounds.is_finished() {
            sleep(Duration::from_millis(2));
        }
        calls = customer.calls.load(SeqCst);
        // Some operations take milliseconds, and some much longer.
        let longest = 1 << random.u8(3..9);
        sleep(Duration::from_millis(random.u64(..longest)));
        is_over.store(left == 0, SeqCst);
        server = server.kill().start(FLAGS);
        *customer.api.lock() = Api::clone(&server);
    }
    is_over.store(true, SeqCst);
    let rounds = rounds.join().unwrap();
    println!("{kills} kills, seed {seed}: {rounds} rounds");
    assert_eq!(customer.ledger.lock().faults, [""; 0]);
    server.for_tenant("*").await_list("/tasks?status=running", 0);
    assert!(server.for_tenant("*").list("/tasks?status=failed").is_empty());
    for table in ["messages", "deliveries", "queue", "attempts", "dead_letters", "lane_holds"] {
        assert_eq!(row_count(&server, table), 0, "{table}");
    }
}

#[test]
fn a_deactivation_that_is_killed_goes_on_by_itself() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    server.endpoint(&receiver.url, json!({"id": "hook"}));
    let message = json!({"event_type": "a", "data": {}, "deliver_at": in_seconds(86_400)});
    (0..6).for_each(|_| {
        drop(server.post("/messages/batch", json!({"messages": vec![&message; 1000]})).expect(202))
    });
    let task = server.not_waiting().delete("/endpoints/hook").expect(202);
    wait_until("it has begun", || server.list("/tasks")[0]["done"] != 0);

    let server = server.kill().start(FLAGS);
    assert_includes(&server.await_task(&task), json!({"status": "finished", "done": 6000}));
    assert_eq!(row_count(&server, "queue"), 0);
}
