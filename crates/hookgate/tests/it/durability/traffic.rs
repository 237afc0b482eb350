//! Steady publishing and receiving, by callers who repeat what was not acknowledged.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
        mpsc,
    },
    thread::{self, JoinHandle},
    time::Duration,
};

use parking_lot::Mutex;

use super::{ledger::Ledger, *};

const SECRET: &str = "the source's secret";
/// After this a caller tries another node, while its request may still be running.
const CALLER_PATIENCE: Duration = Duration::from_secs(2);
/// A caller waits rather than get further ahead of its deliveries, so that the end comes soon.
const LONGEST_BACKLOG: usize = 100;

/// Numbered messages or events from one caller, to an endpoint of their own.
pub struct Stream {
    inbound: bool,
    /// How many keys take turns, if the endpoint is ordered.
    pub ordering_keys: Option<usize>,
}

pub const STREAMS: [Stream; 6] = [
    Stream { inbound: false, ordering_keys: None },
    Stream { inbound: false, ordering_keys: None },
    Stream { inbound: false, ordering_keys: Some(2) },
    Stream { inbound: false, ordering_keys: Some(7) },
    Stream { inbound: true, ordering_keys: None },
    Stream { inbound: true, ordering_keys: Some(1) },
];

pub struct Traffic {
    shared: Arc<Shared>,
    callers: Vec<JoinHandle<()>>,
    receiver: Receiver,
}

#[derive(Default)]
struct Shared {
    nodes: Mutex<Vec<Api>>,
    ledger: Mutex<Ledger>,
    stopped: AtomicBool,
}

impl Traffic {
    pub fn start<'a>(nodes: impl IntoIterator<Item = &'a Server>) -> Self {
        let shared = Arc::new(Shared::default());
        let keeper = shared.clone();
        let receiver = Receiver::scripted(move |seen| {
            let item = serde_json::from_value(seen.json()["data"]["item"].take()).unwrap();
            let status = keeper.ledger.lock().arrive(item, seen.delivery_id());
            // So that a fault finds attempts in flight.
            thread::sleep(Duration::from_millis(3));
            Answer::Status(status)
        });
        let mut traffic = Self { shared, callers: Vec::new(), receiver };
        traffic.route_to(nodes);
        let api = traffic.shared.any_node();
        let sources = STREAMS.map(|stream| stream.inbound.then(|| api.source(SECRET)));
        for (stream, source) in sources.into_iter().enumerate() {
            let fields = json!({
                "events": [format!("stream.s{stream}")],
                "ordered": STREAMS[stream].ordering_keys.is_some(),
                "retry": retry(1000, 0.01),
                "source_id": source,
            });
            api.endpoint(&traffic.receiver.url, fields);
            let shared = traffic.shared.clone();
            traffic.callers.push(thread::spawn(move || shared.call(stream, source)));
        }
        traffic
    }

    pub fn route_to<'a>(&self, nodes: impl IntoIterator<Item = &'a Server>) {
        *self.shared.nodes.lock() = nodes.into_iter().map(|node| Api::clone(node)).collect();
    }

    /// Waits until every stream has delivered something that is not yet acknowledged now.
    #[track_caller]
    pub fn flows(&self) {
        self.flows_for(1);
    }

    #[track_caller]
    pub fn flows_for(&self, count: usize) {
        let targets = self.shared.ledger.lock().acknowledged.map(|before| before + count);
        let delivered = |stream: usize| {
            let ledger = self.shared.ledger.lock();
            assert_eq!(ledger.faults, [""; 0]);
            ledger.delivered[stream]
        };
        // Step by step through the backlog too, so that a standstill fails and a slow machine does not.
        for (stream, target) in targets.into_iter().enumerate() {
            let mut last = delivered(stream);
            while last < target {
                let next = || Some(delivered(stream)).filter(|now| *now > last);
                last = eventually(&format!("stream {stream} flows"), next);
            }
        }
    }

    /// Asserts that all that was acknowledged has arrived, in order. Returns the duplicates.
    #[track_caller]
    pub fn finish(mut self, trial: &str) -> usize {
        self.shared.stopped.store(true, SeqCst);
        self.callers.drain(..).for_each(|caller| caller.join().unwrap());
        let api = self.shared.any_node();
        wait_until("nothing is pending", || {
            api.get("/deliveries?status=pending&limit=1").json["count"] == 0
        });
        let ledger = self.shared.ledger.lock();
        let (acknowledged, lost) = (ledger.acknowledged.iter().sum::<usize>(), ledger.missing());
        println!(
            "{trial}: {acknowledged} acknowledged, {} lost, {} duplicates",
            lost.len(),
            ledger.duplicates
        );
        assert_eq!((&lost[..], &ledger.faults[..]), (&[][..], &[][..]));
        ledger.duplicates
    }
}

impl Drop for Traffic {
    fn drop(&mut self) {
        self.shared.stopped.store(true, SeqCst);
    }
}

impl Shared {
    fn any_node(&self) -> Api {
        fastrand::choice(self.nodes.lock().iter()).unwrap().clone()
    }

    fn call(&self, stream: usize, source: Option<i64>) {
        while !self.stopped.load(SeqCst) {
            thread::sleep(Duration::from_millis(5));
            let number = {
                let ledger = self.ledger.lock();
                let number = ledger.acknowledged[stream];
                if number > ledger.delivered[stream] + LONGEST_BACKLOG {
                    continue;
                }
                number
            };
            let (api, (sender, replies)) = (self.any_node(), mpsc::channel());
            thread::spawn(move || drop(sender.send(request(&api, stream, number, source))));
            if let Ok(Some(reply)) = replies.recv_timeout(CALLER_PATIENCE) {
                self.ledger.lock().record_reply((stream, number), &reply);
            }
        }
    }
}

fn request(api: &Api, stream: usize, number: usize, source: Option<i64>) -> Option<Reply> {
    let id = format!("{stream}-{number}");
    let mut body =
        json!({"event_type": format!("stream.s{stream}"), "data": {"item": [stream, number]}});
    if let Some(source) = source {
        body["event_id"] = id.into();
        return api.try_receive(source, SECRET, &body.to_string());
    }
    body["idempotency_key"] = id.into();
    body["ordering_key"] =
        STREAMS[stream].ordering_keys.map(|keys| (number % keys).to_string()).into();
    api.try_send("POST", "/messages", body.to_string().as_bytes())
}
