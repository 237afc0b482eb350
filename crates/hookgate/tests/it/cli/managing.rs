use serde_json::{Value, json};

use super::shell::{SECRET, Shell, assert_has, text};

#[test]
fn tenants_and_keys_are_made_used_and_removed() {
    let shell = Shell::new();
    let _server = shell.serve();
    shell.ok("tenants create acme --name 'Acme Ltd' --egress-allow 10.1.0.0/16,10.2.0.0/16");
    assert_has(shell.ok("tenants list"), "10.1.0.0/16, 10.2.0.0/16");
    let tenant = shell.json("tenants update acme --reset egress-allow");
    assert_eq!((&tenant["name"], &tenant["egress_allow"]), (&json!("Acme Ltd"), &json!([])));
    assert_has(shell.ok("portal link --tenant acme"), "/portal#token=");

    let made = shell.json("keys create --tenant acme --scope READ --name reports");
    let key = text(&made["key"]);
    assert!(!shell.ok("keys list --tenant acme --json").contains(key));
    assert_has(shell.ok("keys list --tenant *"), "acme");
    shell.ok(&format!("endpoints list --key {key}"));
    assert_has(shell.fails(&format!("send a.b --key {key}")), "403");
    shell.ok(&format!("keys delete {} --tenant acme", text(&made["id"])));
    assert_has(shell.fails(&format!("endpoints list --key {key}")), "401");

    assert_has(shell.fails("tenants delete acme"), "--yes");
    shell.ok("tenants get acme");
    shell.ok("tenants delete acme --yes");
    assert_has(shell.fails("tenants get acme"), "404");
}

#[test]
fn each_flag_of_an_endpoint_reaches_the_gateway() {
    let shell = Shell::new();
    let (_server, sink) = (shell.serve(), shell.sink(""));
    let url = sink.url();
    let id = "'eu/billing #1?'";
    shell.ok(&format!(
        r#"endpoints create {url}/a --id {id} --secret {SECRET} --description Bills --format Standard
           --events invoice.*,refund --filter '{{"amount": {{"$gte": 5}}}}' --retry 8,2,600 --ordered
           --retry-statuses 404,409 --timeout-seconds 7 --max-concurrency 3 --rate-limit 50 -H 'X-Team: a, b'"#
    ));
    let endpoint = shell.json(&format!("endpoints get {id}"));
    let expected = json!({
        "description": "Bills", "format": "standard", "events": ["invoice.*", "refund"],
        "filter": { "amount": { "$gte": 5 } }, "ordered": true, "retry_statuses": [404, 409],
    });
    expected
        .as_object()
        .unwrap()
        .iter()
        .for_each(|(name, value)| assert_eq!(&endpoint[name], value));
    let numbers =
        ["/retry/max_delay_seconds", "/timeout_seconds", "/max_concurrency", "/rate_limit"];
    let numbers = numbers.map(|path| endpoint.pointer(path).and_then(Value::as_f64));
    assert_eq!(numbers, [600.0, 7.0, 3.0, 50.0].map(Some));

    shell.ok(&format!("endpoints test {id}"));
    assert_eq!(sink.objects(1)[0]["headers"]["x-team"], "a, b");
    let changed =
        shell.json(&format!("endpoints update {id} --url {url}/fail/500 --reset retry,filter"));
    assert_eq!((&changed["retry"], &changed["filter"]), (&json!("default"), &Value::Null));
    assert_eq!(changed["description"], "Bills");
    assert_has(shell.fails(&format!("endpoints update {id}")), "nothing to change");
    assert_has(shell.fails(&format!("endpoints test {id}")), "did not accept");
    assert_has(shell.fails(&format!("endpoints update {id} --retry sometimes")), "retry");
    assert_has(shell.ok(&format!("endpoints rotate-secret {id} --overlap-seconds 0")), "whsec_");

    shell.ok(&format!("endpoints delete {id}"));
    assert_eq!(shell.list("endpoints list --active true").len(), 0);
    assert_eq!(shell.json(&format!("endpoints update {id} --active true"))["active"], true);
}

#[test]
fn a_delivery_is_cancelled_backfilled_and_resent() {
    let shell = Shell::new();
    let (_server, sink) = (shell.serve(), shell.sink(""));
    shell.ok(&format!("endpoints create {} --id app --secret {SECRET}", sink.url()));
    shell.ok("endpoints pause app");
    let message = shell.json("send order.created --job-id job-7");
    let delivery = text(&message["deliveries"][0]["id"]);
    assert_has(shell.ok(&format!("messages get {}", text(&message["id"]))), "pending");
    shell.ok(&format!("deliveries cancel {delivery}"));
    shell.ok("send order.paid");
    shell.ok("endpoints delete app");
    crate::support::assert_includes(
        &shell.json("endpoints update app --active=true --ordered"),
        json!({"id": "app", "active": true, "ordered": true}),
    );
    shell.ok("endpoints resume app");
    assert_has(shell.ok("endpoints backfill app --since 1h"), "Queued 1 delivery.");
    assert_has(shell.ok("tasks list --status finished"), "deactivate_endpoint");
    let task = text(&shell.json("tasks list --kind backfill")["id"]).to_owned();
    assert_eq!(shell.json(&format!("tasks show {task} --wait"))["done"], 1);

    let done = &shell.list_of(1, "deliveries list --status succeeded --endpoint app")[0];
    shell.ok(&format!("deliveries resend {}", text(&done["id"])));
    assert_eq!(sink.objects(2)[1]["delivery_id"], done["id"]);
    assert_has(shell.ok(&format!("deliveries get {}", text(&done["id"]))), "RESPONSE");
    assert_has(
        shell.ok(&format!("deliveries attempts {}", text(&done["id"]))),
        "x-nextpdf-signature",
    );
    shell.ok(&format!("messages delete {}", text(&message["id"])));
    assert_eq!(shell.list("messages list --job-id job-7").len(), 0);
}

#[test]
fn dead_letters_are_exported_replayed_and_cleared() {
    let shell = Shell::new();
    let (_server, sink) = (shell.serve(), shell.sink("--fail 400 --times 3"));
    shell.ok(&format!("endpoints create {} --id app --secret {SECRET}", sink.url()));
    (0..3).for_each(|n| _ = shell.ok(&format!("send order.created {n}")));
    let letters = shell.list_of(3, "dead-letters list");
    assert_eq!(shell.list("dead-letters export --endpoint app").len(), 3);
    assert_has(shell.ok(&format!("dead-letters get {}", text(&letters[0]["id"]))), "order.created");

    assert_has(shell.fails("dead-letters replay"), "--all");
    for unset in ["''", "' '", ".", ".."] {
        assert_has(shell.fails(&format!("dead-letters replay {unset}")), "is not an id");
    }
    assert_has(shell.fails("dead-letters clear --endpoint '' --since 1d --yes"), "is empty");
    shell.ok(&format!("dead-letters replay {}", text(&letters[0]["id"])));
    assert_has(shell.ok("dead-letters replay --all"), "2 dead letters");
    shell.list_of(3, "deliveries list --status succeeded");

    assert_has(shell.fails("dead-letters clear --yes"), "--all");
    assert_has(shell.fails("dead-letters clear --all"), "--yes");
    assert_has(shell.ok("dead-letters clear --until 2020-01-01 --yes"), "0 dead letters");
    assert_has(shell.ok("dead-letters clear --all --yes"), "3 dead letters");
}

#[test]
fn a_sources_events_are_listed_read_and_forwarded_again() {
    let shell = Shell::new();
    let (_server, sink) = (shell.serve(), shell.sink(""));
    assert_has(shell.ok("sources create repo --provider GitHub"), "/sources/1/receive");
    shell.ok("sources rotate-secret 1 --secret hush");
    shell.ok(&format!("endpoints create {} --source 1 --secret {SECRET}", sink.url()));
    let body = "{\"z\": 1,\r\n \"a\": 1.50}";
    shell.ok(&format!("trigger 1 --secret hush --event-type push --body '{body}'"));

    assert_has(shell.ok("events list --source 1 --event-type push"), "push");
    assert_eq!(shell.ok("events body 1"), body);
    assert_has(shell.ok("events replay 1"), "Queued 1 delivery.");
    assert_eq!(sink.objects(2)[1]["body"], body);
    assert_has(shell.ok("events get 1"), "ENDPOINT");
    assert_eq!(shell.json("sources update 1 --name code")["name"], "code");
    shell.ok("sources delete 1");
    assert_eq!(shell.list("sources list")[0]["active"], false);
}

#[test]
fn a_list_is_newest_first_across_pages_and_says_when_it_is_cut() {
    let shell = Shell::new();
    let _server = shell.serve();
    let lines = (0..1200).map(|n| format!("{{\"event_type\":\"a.b\",\"data\":{n}}}\n"));
    shell.write("in.jsonl", lines.collect::<String>());
    shell.ok("send --file in.jsonl");

    let all = shell.list("messages list --all");
    assert!(all.iter().map(|message| message["data"].as_u64().unwrap()).eq((0..1200).rev()));
    assert_eq!(shell.list("messages list --limit 1001").len(), 1001);
    assert_has(String::from_utf8_lossy(&shell.output("messages list").stderr), "--all");
    for since in ["1h", "'2 Days'", "2020-01-01", "'2020-01-01 10:00'", "2020-01-01T10:00:00+02:00"]
    {
        assert_eq!(shell.list(&format!("messages list --limit 1 --since {since}")).len(), 1);
        assert_eq!(shell.list(&format!("messages list --until {since}")).len(), 0);
    }
    assert_has(shell.fails("messages list --since 01/02/2020"), "must be a time");
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let shell = Shell::new();
    let _server = shell.serve();
    let sink = shell.start("sink --listen 127.0.0.1:0");
    shell.ok(&format!("endpoints create {}", sink.url()));
    let data = "\"a\\u001b[2J\\r\u{9b}31m\u{202e}z\"";
    let id = shell.json(&format!("send a.b '{data}'"))["id"].clone();
    sink.after("31m");

    let get = format!("messages get {}", text(&id));
    let json = shell.ok(&format!("{get} --json"));
    assert_eq!(json.parse::<Value>().unwrap()["data"], data.parse::<Value>().unwrap());
    let unknown = shell.fails("endpoints get 'a\u{1b}[2J'");
    for printed in [shell.ok("messages list"), shell.ok(&get), json, sink.printed(), unknown] {
        let steers = |c: char| c != '\n' && c.is_control() || c == '\u{202e}';
        assert!(!printed.contains(steers), "{printed:?}");
    }
    assert_has(shell.ok(&get), r"a\u001b[2J\r\u009b31m\u202ez");
}
