//! Publishes as the gateway makes them, which PostgreSQL takes in one statement if nothing changed.

use std::{collections::HashMap, sync::mpsc};

use hookgate_store::{
    Committed, Committer, Content, DEFAULT_TENANT, MessageFilter, NewMessage, Origin, Page,
    Published, Refusal, Store, Target, now,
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
            matched_at: Some(self.version),
            idempotency_key: key.map(|byte| [byte; 16]),
            targets: vec![self.target.clone(); deliveries],
            ..message(event_type, "1")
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
    let content =
        Content { event_type: "later".into(), deliver_at: Some(later), ..Content::default() };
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
#[ignore = "needs PostgreSQL"]
fn on_postgres_one_statement_writes_every_row() {
    let publisher = Publisher::new();
    let database = publisher.place.database();
    publisher
        .publish([publisher.matched("a", Some(1), 2), publisher.matched("b", None, 1)])
        .unwrap();
    // `cmin` numbers the statements of a transaction.
    let statements = database.sql(
        "SELECT cmin::text FROM hookgate.messages UNION SELECT cmin::text FROM hookgate.deliveries
         UNION SELECT cmin::text FROM hookgate.queue",
    );
    assert_eq!(statements.unwrap().len(), 1);
}

#[test]
fn a_known_key_gets_its_first_reply_and_its_neighbour_is_stored_once() {
    let publisher = Publisher::new();
    let keyed = publisher.matched("keyed", Some(1), 2);
    let first = publisher.publish([keyed.clone()]).unwrap().remove(0);
    let again = publisher.publish([publisher.matched("beside", None, 1), keyed]).unwrap();
    assert_eq!(again[1], Published { repeat: true, ..first });

    let twice = publisher.matched("twice", Some(2), 1);
    let both = publisher.publish([twice.clone(), twice]).unwrap();
    assert_eq!(both[1], Published { repeat: true, ..both[0].clone() });
    assert_eq!(publisher.stored_types(), ["keyed", "beside", "twice"]);
}

#[test]
fn nothing_is_stored_for_a_tenant_that_has_changed_or_gone() {
    let publisher = Publisher::new();
    let message = publisher.matched("refused", None, 1);
    let homeless = NewMessage { tenant_id: "none".into(), ..message.clone() };
    assert_eq!(publisher.publish([message.clone(), homeless]), Err(Refusal::NoTenant));

    let stale = NewMessage { matched_at: Some(publisher.version - 1), ..message.clone() };
    let current = HashMap::from([(DEFAULT_TENANT.into(), publisher.version)]);
    assert_eq!(publisher.publish([message.clone(), stale]), Err(Refusal::Stale(current)));

    publisher
        .place
        .sql("UPDATE tenants SET erasing = 1", "UPDATE hookgate.tenants SET erasing = TRUE");
    assert_eq!(publisher.publish([message]), Err(Refusal::NoTenant));
    assert!(publisher.stored_types().is_empty());
    assert!(publisher.reports.try_iter().all(|committed| committed.queued.jobs.is_empty()));
}
