//! What publishers and operators do, written to the store as the API's operations write it.

use hookgate_store::{
    Committed, Content, EndpointRecord, Id, Millis, NewMessage, Queued, Status, Target,
};
use serde_json::json;

use super::{
    MINUTE, SECOND,
    receiver::Receiver,
    world::{Event, World},
};
use crate::endpoint::Settings;

const RATES: [Option<f64>; 8] =
    [None, None, None, None, Some(0.01), Some(0.5), Some(2.5), Some(200.0)];

/// Each endpoint has its own, so that a backfill finds only what was meant for it.
fn event_type_for(endpoint: i64) -> String {
    format!("invoice.for{endpoint}")
}

impl World {
    pub fn add_endpoint(
        &mut self,
        tenant_id: &str,
        receiver: Receiver,
        adjust: impl FnOnce(&mut Settings),
    ) -> i64 {
        let mut settings = Settings::defaults(&self.config, false, self.config.default_format);
        adjust(&mut settings);
        let secrets = json!({"url": "https://receiver.invalid/", "secrets": [{"text": "secret"}], "headers": {}});
        let now = self.now;
        self.store(|tx| tx.create_tenant(&hookgate_store::TenantRecord::new(tenant_id, now)));
        let row = self.store(|tx| tx.new_endpoint_row());
        settings.events = vec![event_type_for(row)];
        let record = EndpointRecord {
            row,
            tenant_id: tenant_id.into(),
            endpoint_id: row.to_string(),
            source: None,
            active: true,
            disabled_reason: None,
            settings: serde_json::to_string(&settings).unwrap(),
            sealed: self.master_key.seal(tenant_id, &secrets).unwrap(),
            aliases: crate::Aliases::of(&row.to_string(), crate::ENDPOINT_PREFIX),
            created_at: now,
            ..EndpointRecord::default()
        };
        self.store(|tx| tx.save_endpoint(&record));
        self.ledger.add_endpoint(row, tenant_id, settings, receiver);
        row
    }

    pub fn add_random_endpoint(&mut self) {
        let mut random = self.random.fork();
        let tenant_id = ["one", "two", "three"][random.usize(..3)];
        self.add_endpoint(tenant_id, Receiver::random(&mut random), |settings| {
            let retry = json!({
                "max_attempts": random.u32(1..8),
                "base_delay_seconds": ([0.0, 0.05, 1.0, 40.0][random.usize(..4)]),
                "max_delay_seconds": 200,
            });
            settings.retry = retry.try_into().unwrap();
            settings.max_concurrency = [1, 2, 5, 64][random.usize(..4)];
            settings.timeout_seconds = [0.5, 3.0, 15.0][random.usize(..3)];
            settings.rate_limit = RATES[random.usize(..8)].and_then(serde_json::Number::from_f64);
            settings.ordered = random.u8(..3) == 0;
        });
    }

    /// Does one thing at random.
    pub fn meddle(&mut self) {
        let mut random = self.random.fork();
        let endpoint = random.choice(self.ledger.endpoint_rows()).unwrap();
        if !self.ledger.endpoint(endpoint).active {
            self.publish_batch(endpoint, vec![(10, Some("a"), None); random.usize(1..3)]);
            return self.reactivate(endpoint);
        }
        match random.u8(..112) {
            0..55 => {
                for _ in 0..if random.u8(..40) == 0 { 80 } else { random.u8(1..4) } {
                    let key = [None, Some("a"), Some("b"), Some("c")][random.usize(..4)];
                    let later = (random.u8(..12) == 0).then(|| 1 << random.u8(..19));
                    self.publish(endpoint, key, later.map(|later: Millis| self.now + later));
                }
            }
            55..58 => _ = self.publish_poison(endpoint, Some("a")),
            58..66 => self.ledger.endpoint(endpoint).receiver = Receiver::random(&mut random),
            66..71 => self.change(endpoint, |settings| settings.paused = random.u8(..3) == 0),
            71..75 => self.change(endpoint, |settings| {
                settings.max_concurrency = random.u32(1..10);
                settings.rate_limit =
                    RATES[random.usize(..8)].and_then(serde_json::Number::from_f64);
            }),
            75..85 => {
                let pending = self.ledger.pending(endpoint);
                // The oldest are the likeliest to be in flight.
                let Some(&delivery) = random.choice(&pending[..pending.len().min(4)]) else {
                    return;
                };
                self.cancel(endpoint, delivery);
                if random.bool() {
                    self.resend(endpoint, delivery);
                }
            }
            85..95 => {
                if let Some(delivery) = random.choice(self.ledger.finished(endpoint)) {
                    self.resend(endpoint, delivery);
                }
            }
            95..97 => self.store_away_until = self.now + random.i64(0..10 * SECOND),
            97..100 => self.restart(),
            100..102 => self.deactivate(endpoint),
            102..105 => self.backfill(endpoint),
            105..107 => self.replay_all(endpoint),
            _ => self.switch_ordered(endpoint),
        }
    }

    pub fn publish(&mut self, endpoint: i64, key: Option<&str>, deliver_at: Option<Millis>) -> Id {
        // Some are too large to be loaded with their job.
        let one_in = if self.byte_weight > 1 { 3 } else { 20 };
        let size = if self.is_unreliable && self.random.u8(..one_in) == 0 {
            self.random.usize(16_500..20_000)
        } else {
            10
        };
        self.publish_sized(endpoint, size, key, deliver_at)
    }

    pub fn publish_sized(
        &mut self,
        endpoint: i64,
        size: usize,
        key: Option<&str>,
        deliver_at: Option<Millis>,
    ) -> Id {
        self.publish_batch(endpoint, [(size, key, deliver_at)])[0]
    }

    /// One request. Each message is a size, an ordering key and a `deliver_at`. Returns the
    /// deliveries, of which an inactive endpoint gets none, and a wide batch none yet.
    pub fn publish_batch<'a>(
        &mut self,
        endpoint: i64,
        messages: impl IntoIterator<Item = (usize, Option<&'a str>, Option<Millis>)>,
    ) -> Vec<Id> {
        let known = self.ledger.endpoint(endpoint);
        let target = Target { endpoint, endpoint_id: "".into(), ordered: known.settings.ordered };
        let messages = Vec::from_iter(messages.into_iter().map(|(size, key, deliver_at)| {
            let content = Content {
                event_type: event_type_for(endpoint),
                ordering_key: key.map(Into::into),
                deliver_at,
                data: vec![b'1'; size].into(),
                ..Content::default()
            };
            let targets = Vec::from_iter(known.active.then(|| target.clone())).into();
            NewMessage {
                targets,
                ..NewMessage::new(&super::payload_key(), known.tenant_id.clone(), content)
            }
        }));
        let (mut queued, now) = (Queued::default(), self.now);
        let mut answers = self.store(|tx| tx.publish(&[&messages], now, &mut queued));
        let mut deliveries = Vec::new();
        for (message, published) in messages.iter().zip(answers.remove(0).unwrap()) {
            let Content { ordering_key, deliver_at, .. } = &*message.content;
            let key = ordering_key.clone().unwrap_or_default();
            self.ledger.published(published.id.row, endpoint, key, deliver_at.unwrap_or(now));
            for (delivery, _) in published.deliveries {
                self.ledger.queued(delivery, published.id.row, endpoint);
                deliveries.push(delivery);
            }
        }
        if queued.has_fan_outs {
            self.run_tasks();
        }
        self.report(Event::Committed(Committed { queued, ..Committed::default() }));
        deliveries
    }

    /// A message that its receiver always fails on.
    pub fn publish_poison(&mut self, endpoint: i64, key: Option<&str>) -> Id {
        let delivery = self.publish(endpoint, key, None);
        self.ledger.poison.insert(delivery.row);
        delivery
    }

    pub fn status(&mut self, delivery: Id) -> Status {
        self.store(|tx| tx.delivery(delivery)).expect("a delivery has vanished").status
    }

    pub fn record(&mut self, endpoint: i64) -> EndpointRecord {
        self.store(|tx| tx.endpoints(&[endpoint])).remove(0)
    }

    /// Mends everything, lets the queue drain, and compares the store with the ledger.
    pub fn finish(&mut self) {
        self.ledger.poison.clear();
        let endpoints = self.ledger.endpoint_rows();
        for &endpoint in &endpoints {
            self.ledger.endpoint(endpoint).receiver = Receiver::Healthy;
            self.change(endpoint, |settings| {
                (settings.paused, settings.rate_limit) = (false, None)
            });
        }
        self.drain();
        for &endpoint in &endpoints {
            if !self.ledger.endpoint(endpoint).active {
                self.reactivate(endpoint);
            }
            self.backfill(endpoint);
        }
        self.drain();
        for &endpoint in &endpoints {
            let left = (self.ledger.interrupted(endpoint), self.ledger.missed(endpoint));
            assert_eq!(left, (vec![], vec![]), "lost: a backfill passed over them");
        }
        for delivery in
            endpoints.iter().flat_map(|row| self.ledger.finished(*row)).collect::<Vec<_>>()
        {
            assert_eq!(self.status(delivery), self.ledger.status(delivery), "{delivery:?}");
        }
        let dead = self.ledger.count(Status::Dead) as i64;
        let backlog = self.store(|tx| tx.backlog(None));
        assert_eq!((backlog.pending, backlog.dead_letters), (0, dead));
        let mut notices = Vec::new();
        while self.store(|tx| tx.outbox_waits_since()).is_some() {
            let oldest = self.store(|tx| tx.next_in_outbox(hookgate_store::DEFAULT_TENANT));
            self.store(|tx| tx.remove_from_outbox(&Vec::from_iter(oldest.iter().map(|it| it.row))));
            notices.extend(oldest.into_iter().map(|notice| notice.content.event_type));
        }
        let told = notices.iter().filter(|event_type| *event_type == "hookgate.endpoint.disabled");
        assert_eq!(told.count(), self.ledger.deactivations, "one event for each deactivation");
    }

    fn drain(&mut self) {
        let (endpoints, give_up_at) = (self.ledger.endpoint_rows(), self.now + 120 * MINUTE);
        while self.has_lanes()
            || !self.running_tasks().is_empty()
            || endpoints.iter().any(|row| !self.ledger.pending(*row).is_empty())
        {
            assert!(
                self.now < give_up_at,
                "lost: a delivery stays pending, a task running, or a lane in memory"
            );
            self.run_for(MINUTE);
        }
    }

    pub fn change(&mut self, endpoint: i64, adjust: impl FnOnce(&mut Settings)) {
        let mut record = self.record(endpoint);
        let settings = &mut self.ledger.endpoint(endpoint).settings;
        adjust(settings);
        record.settings = serde_json::to_string(settings).unwrap();
        self.store(|tx| tx.save_endpoint(&record));
        self.lane_changed(endpoint);
    }

    pub fn reactivate(&mut self, endpoint: i64) {
        let mut record =
            EndpointRecord { active: true, disabled_reason: None, ..self.record(endpoint) };
        self.store(|tx| tx.save_endpoint(&record).and_then(|()| tx.reset_health(&mut record)));
        self.ledger.endpoint(endpoint).read(&record);
        self.lane_changed(endpoint);
    }

    fn cancel(&mut self, endpoint: i64, delivery: Id) {
        assert_eq!(self.store(|tx| tx.cancel(endpoint, &[delivery.row])), 1);
        self.ledger.cancelled(delivery);
        self.lane_changed(endpoint);
    }

    fn resend(&mut self, endpoint: i64, delivery: Id) {
        let (ordered, now) = (self.ledger.endpoint(endpoint).settings.ordered, self.now);
        assert_eq!(self.store(|tx| tx.requeue(endpoint, ordered, &[delivery.row], now)).len(), 1);
        self.ledger.resent(delivery);
        if ordered { self.lane_changed(endpoint) } else { self.report(Event::Queued(endpoint)) }
    }

    pub fn lane_changed(&mut self, endpoint: i64) {
        self.ledger.endpoint(endpoint).changed();
        self.report(Event::LaneChanged(endpoint));
    }
}
