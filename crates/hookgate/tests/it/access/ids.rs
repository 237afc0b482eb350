//! Ids and cursors give away nothing of the installation's volume, and keep their meaning.

use std::{collections::HashSet, fs};

use super::*;

#[test]
fn neighbouring_ids_have_no_part_in_common_and_cursors_are_not_row_numbers() {
    let (server, receiver) = (Server::dev(), Receiver::answering(400));
    (0..3).for_each(|_| drop(server.endpoint(&receiver.url, json!({}))));
    publish_many(&server, 2, json!({}));
    server.await_list("/dead-letters", 6);

    let mut halves = HashSet::new();
    for id in ["/messages", "/deliveries"].iter().flat_map(|list| column(&server.list(list), "id"))
    {
        let bytes = hex::decode(id.trim_start_matches("msg_")).unwrap();
        assert_eq!(bytes.len(), 16, "{id}");
        halves.extend(bytes.chunks(8).map(<[u8]>::to_vec));
    }
    assert_eq!(halves.len(), 2 * (2 + 6));

    for list in ["/messages", "/deliveries", "/dead-letters"] {
        let cursor = text(&server.get(&format!("{list}?limit=1")).expect(200)["next_cursor"]);
        assert_eq!(hex::decode(&cursor).unwrap().len(), 16, "{list}");
        // Or the number could be found by trying.
        server.get(&format!("{list}?cursor=1")).expect_invalid("cursor");
        server.get(&format!("{list}?cursor={:032x}", 1)).expect_invalid("cursor");
    }
}

#[test]
fn each_installation_has_its_own_key_and_keeps_it_under_a_new_master_key() {
    let first_cursor = |server: &Server| {
        publish_many(server, 2, json!({}));
        server.get("/messages?limit=1").expect(200)["next_cursor"].clone()
    };
    let mut server = Server::dev();
    assert_ne!(first_cursor(&server), first_cursor(&Server::dev()));

    let messages = server.list("/messages");
    server.terminate();
    let (install, new) = (server.kill(), "ab".repeat(32));
    let old =
        fs::read_to_string(install.data_dir().join("master.key")).unwrap_or(MASTER_KEY.into());
    let rotate = ["rotate-master-key", "--master-key", &old, "--new-master-key", &new];
    assert!(install.command(&rotate).output().unwrap().status.success());
    let server = install.start(&["--master-key", &new]);
    assert_eq!(server.list("/messages"), messages);
    server.get(&format!("/messages/{}", text(&messages[0]["id"]))).expect(200);
}
