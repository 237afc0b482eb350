//! Shared commits, and the log that they go through.

use std::{
    sync::{Arc, mpsc},
    time::Duration,
};

use hookgate_store::{Committer, Error, MessageFilter, NewMessage, Page, Refusal, Store};
use tokio::task::JoinSet;

use crate::support::*;

/// A committer that is stuck after its first commit until the sender is dropped, so that all which
/// is submitted meanwhile shares the next.
fn held_committer(store: &Store) -> (Arc<Committer>, mpsc::Sender<()>) {
    let ((release, released), (stuck, is_stuck)) = (mpsc::channel(), mpsc::channel());
    let observer = move |_| _ = (stuck.send(()), released.recv());
    let committer = Arc::new(Committer::start(store, observer).unwrap());
    let first = committer.clone();
    wait(async {
        _ = tokio::spawn(async move { first.publish(vec![message("first", "1")]).await })
    });
    is_stuck.recv().unwrap();
    (committer, release)
}

#[test]
fn a_bad_request_in_a_shared_commit_fails_alone() {
    let place = Place::new();
    let store = place.open().unwrap();
    place.sql(
        "CREATE TRIGGER refuse BEFORE INSERT ON messages WHEN new.event_type = 'bad' BEGIN SELECT RAISE(ABORT, 'no'); END",
        "ALTER TABLE hookgate.messages ADD CHECK (event_type <> 'bad')",
    );
    let (committer, release) = held_committer(&store);
    let keyed = |data| message("keyed", data).keyed(Some([7; 16]));
    let (before, bad, reused, homeless, after, ()) = wait(async {
        tokio::join!(
            committer.publish(vec![keyed("1")]),
            committer.publish(vec![message("beside.bad", "1"), message("bad", "1")]),
            committer.publish(vec![message("beside.reused", "1"), keyed("2")]),
            committer.publish(vec![NewMessage { tenant_id: "none".into(), ..message("a", "1") }]),
            committer.publish(vec![message("last", "1")]),
            async { drop(release) },
        )
    });
    assert!(matches!((before, after), (Ok(Ok(_)), Ok(Ok(_)))));
    assert!(matches!(bad, Err(Error::Fault(_))), "{bad:?}");
    assert_eq!(reused.unwrap(), Err(Refusal::KeyReused(1)));
    assert_eq!(homeless.unwrap(), Err(Refusal::NoTenant));

    let stored = wait(store.browse(|tx| tx.list_messages(&MessageFilter::default(), Page::of(10))));
    let types: Vec<_> =
        stored.unwrap().items.iter().map(|m| m.content.event_type.clone()).collect();
    assert_eq!(types, ["first", "keyed", "last"]);
    assert!(committer.failure().is_none());
}

#[test]
fn requests_that_wait_for_a_commit_are_bounded() {
    let place = Place::sqlite();
    let (committer, release) = held_committer(&place.open().unwrap());
    // They share one buffer, and their tenant does not exist, so that none is really written.
    let noise = Vec::from_iter(std::iter::repeat_with(|| fastrand::u8(..)).take(1 << 20));
    let large = NewMessage { tenant_id: "none".into(), ..message("large", noise) };
    wait(async {
        let mut requests = JoinSet::new();
        for (committer, large) in vec![(committer.clone(), large); 3] {
            requests.spawn(async move { committer.publish(vec![large; 64]).await });
        }
        assert!(matches!(requests.join_next().await, Some(Ok(Err(Error::Overloaded)))));
        drop(release);
        assert!(requests.join_all().await.iter().all(Result::is_ok));
        assert!(matches!(committer.publish(vec![message("small", "1")]).await, Ok(Ok(_))));
    });
}

#[test]
fn the_log_stays_bounded_under_readers_that_overlap_without_a_gap() {
    let place = Place::sqlite();
    let committer = Committer::start(&place.open().unwrap(), drop).unwrap();
    let (file, (writing, done)) = (place.file(), mpsc::channel::<()>());
    let readers = std::thread::spawn(move || {
        let [mut older, mut newer] = [(); 2].map(|()| rusqlite::Connection::open(&file).unwrap());
        let begin = |reader: &rusqlite::Connection| {
            reader.execute_batch("BEGIN").unwrap();
            reader.query_row("SELECT max(id) FROM messages", [], |_| Ok(())).unwrap();
        };
        begin(&older);
        while done.recv_timeout(Duration::from_millis(5)) == Err(mpsc::RecvTimeoutError::Timeout) {
            begin(&newer);
            older.execute_batch("COMMIT").unwrap();
            std::mem::swap(&mut older, &mut newer);
        }
    });
    let (large, log) = (
        message("large", Vec::from_iter((0..2 << 20).map(|_| fastrand::u8(..)))),
        place.file().with_extension("db-wal"),
    );
    for _ in 0..80 {
        wait(committer.publish(vec![large.clone()])).unwrap().unwrap();
        let mebibytes = log.metadata().unwrap().len() >> 20;
        assert!(mebibytes < 128, "the log has grown to {mebibytes} MiB");
    }
    drop(writing);
    readers.join().unwrap();
}
