//! `metadata` and `updated_at`.

use super::*;

#[test]
fn metadata_comes_back_whole_and_only_a_real_change_moves_the_time() {
    let server = Server::dev();
    let metadata = json!({"metadata": Value::from_iter(ODD.map(|odd| (odd, odd)))});
    for (list, fields) in each_kind() {
        let made = server.post(list, merged(fields, &metadata)).expect(201);
        let path = format!("{list}/{}", text(&made["id"]));
        assert_includes(&server.get(&path).expect(200), metadata.clone());
        assert_eq!(made["updated_at"], made["created_at"], "{list}");

        a_moment();
        let same = server.patch(&path, metadata.clone()).expect(200);
        assert_eq!(same["updated_at"], made["updated_at"], "{list}");
        let emptied = server.patch(&path, json!({"metadata": null})).expect(200);
        assert_eq!(emptied["metadata"], json!({}));
        assert!(millis(&emptied["updated_at"]) > millis(&made["updated_at"]), "{list}");
    }
}

#[test]
fn metadata_is_a_small_map_of_strings() {
    let server = Server::dev();
    for (list, fields) in each_kind() {
        for bad in [json!({"a": 1}), json!(["a"]), json!({"a": "x".repeat(20_000)})] {
            let body = merged(fields.clone(), &json!({"metadata": bad}));
            server.post(list, body).expect_problem(422, "metadata");
        }
    }
}
