//! Deleting by runs of row numbers.

use hookgate_store::{NewMessage, Origin, Published, Queued, Tx, now};

use crate::support::*;

#[test]
fn erasing_any_set_of_messages_leaves_the_others_whole() {
    let place = Place::new();
    let store = place.open().unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    let target = wait(store.write(add_endpoint)).unwrap();
    let messages = Vec::from_iter((0..300).map(|_| NewMessage {
        targets: vec![target.clone(); random.usize(0..3)].into(),
        ..message("a", "1")
    }));
    let publish = move |tx: &Tx| tx.publish(&[&messages], now(), &mut Queued::default());
    let mut kept = wait(store.write(publish)).unwrap().remove(0).unwrap();
    let rows_in = |table: &str| {
        place.sql(
            &format!("SELECT CAST(id AS text) FROM {table} t ORDER BY t.id"),
            &format!("SELECT id::text FROM hookgate.{table} t ORDER BY t.id"),
        )
    };

    for percent in [0, 5, 50, 90, 100] {
        let erased = kept.extract_if(.., |_| random.u8(..100) < percent);
        let mut erased = Vec::from_iter(erased.map(|message| Origin::Message(message.id.row)));
        random.shuffle(&mut erased);
        wait(store.write(move |tx| tx.erase(&erased))).unwrap();

        let messages = kept.iter().map(|message| message.id.row.to_string());
        let deliveries = kept.iter().flat_map(|Published { deliveries, .. }| deliveries);
        assert_eq!(rows_in("messages"), Vec::from_iter(messages));
        assert_eq!(rows_in("message_payloads"), rows_in("messages"));
        assert_eq!(
            rows_in("deliveries"),
            Vec::from_iter(deliveries.map(|(id, _)| id.row.to_string()))
        );
    }
}
