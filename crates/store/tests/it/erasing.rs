//! Deleting by runs of row numbers, and in portions.

use hookgate_store::{
    DEFAULT_TENANT, History, HistoryOf, NewMessage, Origin, Page, Published, Queued, Tx, now,
};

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

#[test]
fn a_portion_of_retention_or_erasure_is_bounded_by_its_deliveries_and_attempts() {
    for is_erasure in [false, true] {
        let place = Place::new();
        let store = place.open().unwrap();
        let target = wait(store.write(add_endpoint)).unwrap();
        wait(store.write(|tx| tx.id_key())).unwrap();
        let messages =
            vec![NewMessage { targets: vec![target; 8].into(), ..message("a", "1") }; 12];
        wait(store.write(move |tx| tx.publish(&[&messages], now(), &mut Queued::default())))
            .unwrap();
        let sql = |sql: &str| place.sql(sql, &format!("SET search_path = hookgate; {sql}"));
        sql("DELETE FROM queue");
        // One delivery has more attempts than a portion takes.
        sql("WITH RECURSIVE n (number) AS (SELECT 1 UNION ALL SELECT number + 1 FROM n WHERE number < 150)
             INSERT INTO attempts (delivery, round, number, started_at, duration_ms, probe, response)
             SELECT id, 1, number, 0, 0, FALSE, (SELECT value FROM meta LIMIT 1) FROM deliveries, n
             WHERE number = 1 OR id = 40");
        let counts = || {
            ["messages", "deliveries", "attempts"].map(|table| {
                sql(&format!("SELECT CAST(count(*) AS text) FROM {table}"))[0]
                    .parse::<usize>()
                    .unwrap()
            })
        };
        assert_eq!(counts(), [12, 96, 245]);

        let of =
            HistoryOf { history: History::Messages, tenant_id: Some(DEFAULT_TENANT), source: None };
        let mut page = Page { until: Some(now() + 1), ..Page::of(20) };
        loop {
            let before = counts();
            let remove = move |tx: &Tx| {
                if is_erasure { tx.erase_history(of, page) } else { tx.expire(of.history, page) }
            };
            let (removed, after) = (wait(store.write(remove)).unwrap(), counts());
            assert_eq!(before[0] - after[0], removed.count);
            assert!(
                before[1] - after[1] <= 20 && before[2] - after[2] <= 40,
                "{before:?} {after:?}"
            );
            page.after = removed.next;
            if page.after.is_none() {
                break;
            }
        }
        assert_eq!(counts(), [0; 3]);
    }
}
