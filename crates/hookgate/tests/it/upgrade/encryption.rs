//! A task encrypts what a release stored in the clear.

use super::{fixture::Fixture, *};

/// From a message's data, two events' bodies, and an event's headers.
const WORDS: [&str; 4] =
    ["12345678901234567890123", "refs/heads/main", r#"{"state": "down"}"#, "Python-urllib"];

#[test]
fn nothing_of_it_stays_readable_in_the_store_and_all_of_it_reads_as_before() {
    let fixture = Fixture::on(Install::new());
    for words in WORDS {
        assert!(fixture.install.stores(words), "{words}");
    }
    fixture.start().kill();
    let server = fixture.start();
    server.for_tenant("*").await_list("/tasks?status=running", 0);
    assert!(server.for_tenant("*").list("/tasks?status=failed").is_empty());
    for words in WORDS {
        assert!(!server.install.stores(words), "{words}");
    }
    contents::assert_reads_as_recorded(&fixture, &server);
    assert_eq!(server.list("/events?containing=heads%2Fmain").len(), 1);
}
