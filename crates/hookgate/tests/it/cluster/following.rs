//! A list that is followed oldest first has no gap, though nodes commit in any order.

use super::*;

/// Long enough for a list that does not wait to have answered.
const A_WHILE: Duration = Duration::from_millis(300);

/// Holds up one node's commit after it has numbered its row of `table`, while another node commits
/// a later row. A list that is read meanwhile must not show the later row alone.
fn assert_no_gap(cluster: &Cluster, table: &str, path: &str, write: impl Fn(&Api, usize) + Sync) {
    let holder = cluster.database().connect();
    let hold_up_the_first = format!(
        "CREATE SEQUENCE public.turn;
         CREATE FUNCTION public.hold() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
             IF nextval('public.turn') = 1 THEN PERFORM pg_advisory_xact_lock(42); END IF;
             RETURN NULL;
         END $$;
         CREATE TRIGGER hold AFTER INSERT ON hookgate.{table} FOR EACH ROW EXECUTE FUNCTION public.hold();
         SELECT pg_advisory_lock(42)"
    );
    holder.sql(&hold_up_the_first).unwrap();
    let [slow, quick] = &cluster.nodes[..] else { panic!("it takes two nodes") };
    thread::scope(|scope| {
        scope.spawn(|| write(slow, 0));
        wait_until("the first commit is held up", || {
            cluster.number("SELECT is_called::int FROM public.turn") == 1
        });
        write(quick, 1);
        assert_eq!(quick.list(&format!("{path}?order=desc")).len(), 1);
        let list = scope.spawn(|| quick.list(path));
        thread::sleep(A_WHILE);
        drop(holder);
        assert_eq!(list.join().unwrap().len(), 2);
    });
}

#[test]
#[ignore = "needs PostgreSQL"]
fn events() {
    let cluster = Cluster::of(2, ENDLESS);
    let sources = [(); 2].map(|()| cluster.nodes[0].source("secret"));
    assert_no_gap(&cluster, "events", "/events", |node, number| {
        node.receive(sources[number], "secret", &event("one")).expect(201);
    });
}

#[test]
#[ignore = "needs PostgreSQL"]
fn messages_and_deliveries() {
    for table in ["messages", "deliveries"] {
        let (cluster, receiver) = (Cluster::of(2, ENDLESS), Receiver::answering(200));
        cluster.nodes[0].endpoint(&receiver.url, json!({"paused": true}));
        assert_no_gap(&cluster, table, &format!("/{table}"), |node, _| drop(node.publish_one()));
    }
}

/// Which node records an outcome cannot be chosen, so the test stands in for the slow one.
#[test]
#[ignore = "needs PostgreSQL"]
fn dead_letters() {
    let (cluster, receiver) = (Cluster::of(1, ENDLESS), Receiver::answering(400));
    let (node, slow) = (&cluster.nodes[0], cluster.database().connect());
    node.endpoint(&receiver.url, json!({}));
    let row = slow.sql("BEGIN; SELECT nextval('hookgate.dead_letter_ids')").unwrap().remove(0);
    node.await_status(&node.publish_one(), "dead");
    thread::scope(|scope| {
        let list = scope.spawn(|| node.list("/dead-letters"));
        thread::sleep(A_WHILE);
        let copy_the_letter = format!(
            "CREATE TEMPORARY TABLE letter AS SELECT * FROM hookgate.dead_letters;
             UPDATE letter SET id = {row};
             INSERT INTO hookgate.dead_letters SELECT * FROM letter;
             COMMIT"
        );
        slow.sql(&copy_the_letter).unwrap();
        assert_eq!(list.join().unwrap().len(), 2);
    });
}
