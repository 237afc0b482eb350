//! Tenants take turns at the readers and at the changes.

use std::{
    pin::Pin,
    sync::{Arc, mpsc},
    task::{Context, Poll, Waker},
    time::Duration,
};

use hookgate_store::{Error, Result, Store, Tx};
use parking_lot::Mutex;

use crate::support::{Place, eventually, wait};

type Work<'a> = Pin<Box<dyn Future<Output = Result<()>> + 'a>>;

/// Puts the work in the store's queue, and returns it unless it was refused.
fn queued<'a>(work: impl Future<Output = Result<()>> + 'a) -> Option<Work<'a>> {
    let mut work: Work = Box::pin(work);
    match work.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Pending => Some(work),
        Poll::Ready(Err(Error::Overloaded)) => None,
        Poll::Ready(result) => Some(Box::pin(async { result })),
    }
}

/// Work that has begun, and goes on until the sender is dropped.
fn occupying<'a>(
    start: impl FnOnce(Box<dyn FnOnce(&Tx) -> Result<()> + Send>) -> Work<'a>,
) -> (mpsc::Sender<()>, Work<'a>) {
    let ((begin, begun), (release, released)) = (mpsc::channel(), mpsc::channel::<()>());
    let work = queued(start(Box::new(move |_| {
        begin.send(()).unwrap();
        let _ = released.recv();
        Ok(())
    })));
    begun.recv_timeout(Duration::from_secs(30)).expect("the work never began");
    (release, work.unwrap())
}

#[test]
fn a_tenant_can_take_neither_all_readers_nor_the_whole_queue() {
    let place = Place::new();
    let store = place.open().unwrap();
    let busy = [(); 2].map(|()| occupying(|work| Box::pin(store.browse_for(Some("busy"), work))));
    let more = std::iter::from_fn(|| queued(store.browse_for(Some("busy"), |_| Ok(()))));
    assert_eq!(more.take(10_000).count(), 4096);

    wait(store.browse_for(Some("other"), |tx| tx.ping())).unwrap();
    drop(busy);
}

#[test]
fn a_change_does_not_wait_behind_another_tenants_backlog() {
    let place = Place::sqlite();
    let store = place.open().unwrap();
    let (release, _first) = occupying(|work| Box::pin(store.write_for(Some("busy"), work)));
    let order = Arc::new(Mutex::new(Vec::new()));
    let changes = ["busy", "busy", "busy", "other"].map(|tenant_id| {
        let order = order.clone();
        let note = move |_: &Tx| {
            order.lock().push(tenant_id);
            Ok(())
        };
        queued(store.write_for(Some(tenant_id), note)).unwrap()
    });
    drop(release);
    changes.into_iter().for_each(|change| wait(change).unwrap());
    assert_eq!(*order.lock(), ["other", "busy", "busy", "busy"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn across_nodes_a_change_excludes_only_its_own_tenant_and_changes_without_one() {
    let place = Place::postgres();
    let [one, two]: [Store; 2] = [(); 2].map(|()| place.open().unwrap());
    let blocked = "SELECT count(*)::text FROM pg_locks l JOIN pg_database d ON d.oid = l.database
                   WHERE NOT granted AND datname = current_database()";
    for excluded in [Some("busy"), None] {
        let (release, first) = occupying(|work| Box::pin(one.write_for(Some("busy"), work)));
        wait(two.write_for(Some("other"), |tx| tx.ping())).unwrap();

        let second = queued(two.write_for(excluded, |tx| tx.ping())).unwrap();
        eventually(|| place.sql("", blocked) == ["1"]);
        if excluded.is_some() {
            wait(two.write_for(Some("other"), |tx| tx.ping())).unwrap();
        }
        drop(release);
        wait(first).and(wait(second)).unwrap();
    }
}
