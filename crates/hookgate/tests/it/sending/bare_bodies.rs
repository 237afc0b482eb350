//! Endpoints whose body is a message's `data` alone.

use super::{wire::*, *};

const DATA: &str = "{ \"b\" : 1.10,\r\n\t\"a\": \"Zoë \\/\", \"n\": 7615917337495251231 }";

/// One endpoint in each format, whose path ends with that format.
fn in_each_format(api: &Api, receiver: &Receiver) {
    for format in ["nextpdf", "standard", "svix", "custom"] {
        let custom =
            (format == "custom").then(|| json!({"header": "X-Signature", "id": "header:X-Id"}));
        let fields = json!({"id": format, "format": format, "custom": custom, "envelope": false, "retry": retry(1, 0.0), "secret": "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"});
        api.endpoint(&format!("{}/{format}", receiver.url), fields);
    }
}

fn publish_data(api: &Api) -> Value {
    api.send("POST", "/messages", format!(r#"{{"event_type": "a.b", "data": {DATA}}}"#)).expect(202)
}

#[test]
fn the_body_is_the_data_byte_for_byte_in_every_format_and_the_attempt_shows_it() {
    let (server, receiver) = (Server::dev(), Receiver::answering(200));
    in_each_format(&server, &receiver);
    for delivery in publish_data(&server)["deliveries"].as_array().unwrap() {
        let shown = server.await_status(&text(&delivery["id"]), "succeeded");
        let path = format!("/hook/{}", text(&delivery["endpoint_id"]));
        let seen = receiver.seen().into_iter().find(|seen| seen.target == path).unwrap();
        assert_eq!(seen.text(), DATA, "{path}");
        assert_eq!(shown["attempts"][0]["request"], request_of(&seen, &[]), "{path}");
    }
    assert_eq!(receiver.count(), 4);
}

#[test]
fn the_envelope_follows_the_format_unless_it_was_chosen() {
    let (server, receiver) = sending_to(200, json!({"format": "standard"}));
    let has_envelope_after = |change| {
        let shown = server.patch("/endpoints/hook", change).expect(200)["envelope"] == true;
        let sent = deliver(&server, &receiver, json!({"data": 1})).text() != "1";
        assert_eq!(shown, sent);
        sent
    };
    assert!(!has_envelope_after(json!({"format": "svix"})));
    assert!(has_envelope_after(json!({"format": "standard"})));
    assert!(!has_envelope_after(json!({"envelope": false})));
    assert!(!has_envelope_after(json!({"format": "nextpdf"})));
    assert!(has_envelope_after(json!({"format": "svix", "envelope": true})));
}

#[test]
fn exported_dead_letters_replay_the_same_ids_and_bodies_in_another_installation() {
    let (old, new, receiver) = (Server::dev(), Server::dev(), Receiver::answering(400));
    in_each_format(&old, &receiver);
    in_each_format(&new, &receiver);
    publish_data(&old);
    old.await_list("/dead-letters", 4);
    std::fs::write(new.install.path("letters.jsonl"), old.get("/dead-letters/export").body)
        .unwrap();
    let mut import = new.install.command(&["dead-letters", "import", "letters.jsonl"]);
    let output =
        import.env("HOOKGATE_URL", &new.url).env("HOOKGATE_KEY", &new.key).output().unwrap();
    assert!(output.status.success(), "{output:?}");

    assert_eq!(new.call("POST /dead-letters/replay").expect(202)["count"], 4);
    let known_by = |requests: &[Seen]| {
        let id = |seen: &Seen| seen.header("x-id").unwrap_or_else(|| seen.delivery_id()).to_owned();
        let mut all =
            Vec::from_iter(requests.iter().map(|it| (it.target.clone(), id(it), it.text())));
        all.sort();
        all
    };
    let seen = receiver.await_requests(8);
    assert_eq!(known_by(&seen[4..]), known_by(&seen[..4]));
}
