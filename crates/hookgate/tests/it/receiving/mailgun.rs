//! Mailgun signs a token, and not the event beside it.

use super::*;

#[test]
fn a_token_vouches_for_one_event_only() {
    let server = Server::dev();
    let source = source_of(&server, "mailgun");
    let send = |token, id| {
        post_as_mailgun(&server, &source, &mailgun_block("secret", token), id, "opened")
    };
    assert_eq!([send("a", "1"), send("a", "1"), send("b", "1"), send("c", "2")], [200; 4]);
    assert_eq!([send("a", "forged"), send("b", "forged")], [401; 2]);
    assert_eq!(last_rejection(&server, &source)["code"], "token_reused");
    assert_eq!(stored(&server, &source, "event_id"), ["1", "2"]);
}

#[test]
fn a_token_is_spent_at_every_source_with_the_same_key() {
    let server = Server::dev();
    let acme = server.new_tenant("acme");
    let (first, second) = (source_of(&server, "mailgun"), source_of(&acme, "mailgun"));
    let block = mailgun_block("secret", "a");
    assert_eq!(post_as_mailgun(&server, &first, &block, "1", "opened"), 200);
    assert_eq!(post_as_mailgun(&server, &second, &block, "2", "opened"), 401);
    assert_eq!(last_rejection(&acme, &second)["code"], "token_reused");
    let data = json!({"id": "1", "event": "opened", "timestamp": 1_521_472_262.9, "forged": true});
    let same_id = json!({"signature": block, "event-data": data});
    post_to(&server, &second, &[], same_id.to_string()).expect(401);
    assert_eq!(post_as_mailgun(&server, &second, &block, "1", "opened"), 200);

    let stranger = new_source(&server, json!({"provider": "mailgun", "secret": "other"}));
    assert_eq!(
        post_as_mailgun(&server, &stranger, &mailgun_block("other", "a"), "2", "opened"),
        200
    );
}

#[test]
fn a_subaccounts_token_is_spent_under_its_parents_key_too() {
    let server = Server::dev();
    let own = source_of(&server, "mailgun");
    let parents = new_source(&server, json!({"provider": "mailgun", "secret": "parent"}));
    let mut block = mailgun_block("secret", "a");
    let by_parent = hmac_hex("parent", format!("{}a", text(&block["timestamp"])).as_bytes());
    let both = merged(block.clone(), &json!({"parent-signature": by_parent}));
    assert_eq!(post_as_mailgun(&server, &own, &both, "1", "opened"), 200);
    block["signature"] = by_parent.into();
    assert_eq!(post_as_mailgun(&server, &parents, &block, "2", "opened"), 401);
}

#[test]
fn of_simultaneous_events_with_one_token_only_one_is_stored() {
    let server = Server::dev();
    let sources: Vec<_> = (0..8).map(|_| source_of(&server, "mailgun")).collect();
    let block = mailgun_block("secret", "a");
    let mut statuses = numbered_at_once(8, |n| {
        post_as_mailgun(&server, &sources[n], &block, &n.to_string(), "opened")
    });
    statuses.sort_unstable();
    assert_eq!(statuses, [200, 401, 401, 401, 401, 401, 401, 401]);
}

#[test]
fn test_events_of_different_types_share_an_id_and_are_each_stored() {
    let server = Server::dev();
    let source = source_of(&server, "mailgun");
    for (token, kind) in [("a", "delivered"), ("b", "opened"), ("c", "opened")] {
        assert_eq!(
            post_as_mailgun(&server, &source, &mailgun_block("secret", token), "1", kind),
            200
        );
    }
    assert_eq!(stored(&server, &source, "event_type"), ["delivered", "opened"]);
}
