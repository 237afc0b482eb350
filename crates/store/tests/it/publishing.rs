//! Publishes as the gateway makes them.

use std::{collections::HashMap, sync::mpsc};

use hookgate_store::{
    Committed, Committer, Content, DEFAULT_TENANT, Expansion, MessageFilter, NewMessage, Origin,
    Page, Published, Refusal, Routed, Store, Target, now,
};

use crate::support::*;

struct Publisher {
    committer: Committer,
    reports: mpsc::Receiver<Committed>,
    store: Store,
    target: Target,
    version: i64,
    place: Place,
}

impl Publisher {
    fn new() -> Self {
        let place = Place::new();
        let store = place.open().unwrap();
        let target = wait(store.write(add_endpoint)).unwrap();
        let version = wait(store.browse(|tx| tx.tenant(DEFAULT_TENANT))).unwrap().unwrap().version;
        let (report, reports) = mpsc::channel();
        let committer = Committer::start(&store, move |committed| _ = report.send(committed));
        Self { committer: committer.unwrap(), reports, store, target, version, place }
    }

    fn matched(&self, event_type: &str, key: Option<u8>, deliveries: usize) -> NewMessage {
        NewMessage {
            routed: Routed::Cached(self.version),

            targets: vec![self.target.clone(); deliveries].into(),
            ..message(event_type, "1").keyed(key.map(|byte| [byte; 16]))
        }
    }

    fn publish(&self, messages: impl Into<Vec<NewMessage>>) -> Result<Vec<Published>, Refusal> {
        wait(self.committer.publish(messages.into())).unwrap()
    }

    fn stored_types(&self) -> Vec<String> {
        let all = self.store.browse(|tx| tx.list_messages(&MessageFilter::default(), Page::of(10)));
        wait(all).unwrap().items.iter().map(|message| message.content.event_type.clone()).collect()
    }
}

#[test]
fn the_reply_the_report_and_the_rows_agree_on_every_id() {
    let publisher = Publisher::new();
    let later = now() + 3_600_000;
    let content = Content {
        event_type: "later".into(),
        deliver_at: Some(later),
        data: "1".into(),
        ..Content::default()
    };
    // The keys are out of order, since rows are written in the order of theirs.
    let published = publisher.publish([
        publisher.matched("three", Some(9), 3),
        publisher.matched("none", None, 0),
        publisher.matched("one", Some(1), 1),
        NewMessage { content: content.into(), ..publisher.matched("", None, 1) },
    ]);
    let published = published.unwrap();
    assert_eq!(Vec::from_iter(published.iter().map(|one| one.deliveries.len())), [3, 0, 1, 1]);
    assert_eq!(publisher.stored_types(), ["three", "none", "one", "later"]);

    for (Published { id, deliveries, .. }, event_type) in
        published.iter().cloned().zip(publisher.stored_types())
    {
        let message = wait(publisher.store.browse(move |tx| tx.message(id))).unwrap().unwrap();
        assert_eq!(message.content.event_type, event_type);
        for (delivery, _) in deliveries {
            let stored = wait(publisher.store.browse(move |tx| tx.delivery(delivery)));
            assert_eq!(stored.unwrap().unwrap().origin, Origin::Message(id.row));
        }
    }

    let endpoint = publisher.target.endpoint;
    let due = Vec::from_iter(published[..3].iter().flat_map(|one| &one.deliveries).map(|d| d.0));
    let reported = publisher.reports.recv().unwrap().queued;
    assert_eq!(Vec::from_iter(reported.jobs.iter().map(|job| job.delivery)), due);
    assert_eq!(reported.wakes, [(endpoint, later)]);
    let queue = wait(publisher.store.browse(move |tx| tx.load_lane(endpoint, &[], 10, now())));
    let queue = queue.unwrap();
    assert_eq!(Vec::from_iter(queue.jobs.iter().map(|job| job.delivery)), due);
    assert_eq!(queue.next_due, Some(later));
}

#[test]
fn a_wide_request_is_expanded_in_steps_once_and_holds_back_later_ordered_messages() {
    let publisher = Publisher::new();
    let published = publisher.publish(vec![publisher.matched("wide", None, 600); 3]).unwrap();
    let ordered = vec![Target { ordered: true, ..publisher.target.clone() }].into();
    let later =
        publisher.publish([NewMessage { targets: ordered, ..publisher.matched("later", None, 0) }]);
    let published = [published, later.unwrap()].concat();
    assert!(published.iter().all(|message| message.deliveries.is_empty()));
    assert_eq!(
        publisher.publish([publisher.matched("unordered", None, 1)]).unwrap()[0].deliveries.len(),
        1
    );

    let mut steps = Vec::new();
    while let Ok(fan_outs) =
        wait(publisher.store.look_up(|tx| tx.next_fan_outs(&DEFAULT_TENANT.into())))
        && !fan_outs.is_empty()
    {
        steps.push(fan_outs.len());
        let step = Expansion {
            tenant_id: DEFAULT_TENANT.into(),
            version: publisher.version,
            fan_outs,
            inactive: Vec::new(),
        };
        // As when two nodes have read the same step.
        for step in [step.clone(), step] {
            wait(publisher.committer.expand(step)).unwrap().unwrap();
        }
    }
    assert_eq!(steps, [1, 1, 1, 1]);
    let count = |message: &Published| {
        let id = message.id;
        wait(publisher.store.look_up(move |tx| tx.first_deliveries(id, 5000))).unwrap().len()
    };
    assert_eq!(Vec::from_iter(published.iter().map(count)), [600, 600, 600, 1]);
}

#[test]
fn fresh_routes_are_refused_only_for_a_change_of_ordered() {
    let publisher = Publisher::new();
    let fresh = NewMessage {
        routed: Routed::Fresh(publisher.version - 1),
        ..publisher.matched("a", None, 1)
    };
    publisher.publish([fresh.clone()]).unwrap();
    wait(publisher.store.write(|tx| tx.outdate_routes(DEFAULT_TENANT))).unwrap();
    assert!(matches!(publisher.publish([fresh]), Err(Refusal::Stale(_))));
}

#[test]
fn a_known_key_gets_its_first_reply_and_its_neighbour_is_stored_once() {
    let publisher = Publisher::new();
    let keyed = publisher.matched("keyed", Some(1), 2);
    let first = publisher.publish([keyed.clone()]).unwrap().remove(0);
    let again = publisher.publish([publisher.matched("beside", None, 1), keyed]).unwrap();
    assert_eq!(again[1], Published { repeat: true, deliveries: Vec::new(), ..first });
    let listed = publisher.store.look_up(move |tx| tx.first_deliveries(first.id, first.targets));
    assert_eq!(wait(listed).unwrap(), first.deliveries);

    let twice = publisher.matched("twice", Some(2), 1);
    let both = publisher.publish([twice.clone(), twice]).unwrap();
    assert_eq!(both[1], Published { repeat: true, deliveries: Vec::new(), ..both[0] });
    assert_eq!(publisher.stored_types(), ["keyed", "beside", "twice"]);
}

#[test]
fn nothing_is_stored_for_a_tenant_that_has_changed_or_gone() {
    let publisher = Publisher::new();
    let message = publisher.matched("refused", None, 1);
    let homeless = NewMessage { tenant_id: "none".into(), ..message.clone() };
    assert_eq!(publisher.publish([message.clone(), homeless]), Err(Refusal::NoTenant));

    let stale = NewMessage { routed: Routed::Cached(publisher.version - 1), ..message.clone() };
    let current = HashMap::from([(DEFAULT_TENANT.into(), publisher.version)]);
    assert_eq!(publisher.publish([message.clone(), stale]), Err(Refusal::Stale(current)));

    publisher
        .place
        .sql("UPDATE tenants SET erasing = 1", "UPDATE hookgate.tenants SET erasing = TRUE");
    assert_eq!(publisher.publish([message]), Err(Refusal::NoTenant));
    assert!(publisher.stored_types().is_empty());
    assert!(publisher.reports.try_iter().all(|committed| committed.queued.jobs.is_empty()));
}
