use serde_json::json;

use super::shell::{SECRET, Shell, assert_has, text};
use crate::support::{assert_includes, millis, now_millis};

#[test]
fn the_catalogue_is_kept_and_its_warnings_are_shown() {
    let shell = Shell::new();
    let _server = shell.serve_with("--validate-messages warn");
    shell.write("schema.json", r#"{"type": "object", "required": ["amount"]}"#);
    shell.ok(r#"event-types create invoice.paid --schema @schema.json --example '{"z":1,"amount":123456789012345678901}'"#);
    shell.ok("event-types update invoice.paid --description Paid --deprecated");
    assert_has(
        shell.ok("event-types get invoice.paid"),
        r#"{"z":1,"amount":123456789012345678901}"#,
    );
    assert_includes(
        &shell.list("event-types list")[0],
        json!({"description": "Paid", "deprecated": true}),
    );

    let warnings = |line| String::from_utf8(shell.output(line).stderr).unwrap();
    assert_has(warnings("send invoice.paid"), "amount");
    shell.write("m.jsonl", "{\"event_type\":\"invoice.paid\",\"data\":{\"amount\":1}}\n{\"event_type\":\"odd\",\"data\":1}");
    assert_has(warnings("send --file m.jsonl"), "Warning: line 2: ");

    shell.ok("event-types delete invoice.paid");
    assert!(shell.list("event-types list").is_empty());
    assert_eq!(shell.list("event-types list --include-archived").len(), 1);
}

#[test]
fn formats_channels_and_schedules_reach_the_gateway() {
    let shell = Shell::new();
    let (_server, sink) = (shell.serve(), shell.sink(""));
    let url = sink.url();
    let endpoint = shell.json(&format!(
        "endpoints create {url} --format svix --secret {SECRET} --channels eu,us --retry-delays 0.5,5m,2h --metadata a=b=c"
    ));
    assert_includes(
        &endpoint,
        json!({"retry": {"delays_seconds": [0.5, 300, 7200]}, "metadata": {"a": "b=c"}}),
    );
    assert_has(shell.ok("send a.b --channels asia"), "with 0 deliveries");
    shell.ok("send a.b [1] --channels eu");
    assert_includes(
        &sink.objects(1)[0],
        json!({"format": "svix", "signature_valid": true, "body": "[1]"}),
    );
    assert_eq!(shell.list("messages list --channel eu").len(), 1);

    let custom = shell.json(&format!(
        r#"endpoints create {url} --format custom --custom '{{"header": "X-Signature"}}' --envelope false"#
    ));
    assert_eq!(
        (&custom["custom"]["header"], &custom["envelope"]),
        (&json!("X-Signature"), &json!(false))
    );
}

#[test]
fn a_waiting_delivery_is_hurried_recovered_and_erased() {
    let shell = Shell::new();
    let (_server, sink) = (shell.serve(), shell.sink("--fail 503 --times 2"));
    shell.ok(&format!(
        "endpoints create {} --id hook --secret {SECRET} --retry-delays 1h",
        sink.url()
    ));
    let message = shell.json("send a.b [12345]");
    let waiting = shell.list_of(1, "deliveries list --http-status 5xx");
    assert!(shell.list("deliveries list --http-status 404").is_empty());
    shell.ok(&format!("deliveries send-now {}", text(&waiting[0]["id"])));
    shell.list_of(1, "dead-letters list");
    assert_has(shell.ok("endpoints recover hook --since 1h"), "Queued 1 delivery.");
    shell.list_of(1, "deliveries list --status succeeded");

    let id = text(&message["id"]);
    shell.ok(&format!("messages erase-payload {id}"));
    assert!(!shell.ok(&format!("messages get {id}")).contains("[12345]"));
    assert_has(shell.fails("endpoints delete hook --erase"), "--yes");
    shell.ok("endpoints delete hook --erase --yes");
    assert_has(shell.fails("endpoints get hook"), "404");
}

#[test]
fn a_key_onboards_tenants_and_lists_are_searched() {
    let shell = Shell::new();
    let _server = shell.serve();
    let key = shell.json("keys create --scope manage --all-tenants --create-tenants");
    let tenant = shell.json(&format!(
        "tenants create acme --rate-limit 5 --metadata plan=gold --key {}",
        text(&key["key"])
    ));
    assert_includes(&tenant, json!({"rate_limit": 5, "metadata": {"plan": "gold"}}));
    for name in ["acme", "other"] {
        shell.ok(&format!("sources create {name} --secret s --metadata team={name}"));
        shell.ok(&format!("endpoints create http://127.0.0.1:9/ --id {name}"));
    }
    for list in ["tenants", "sources", "endpoints"] {
        assert_eq!(shell.list(&format!("{list} list --search ACM")).len(), 1);
    }
    assert_eq!(shell.json("sources get 1")["metadata"], json!({"team": "acme"}));

    let before = now_millis();
    let link = shell.json("portal link --tenant acme --read-only --expires-in 2d");
    assert!(millis(&link["expires_at"]) > before + 47 * 3_600_000);
    let (url, token) = text(&link["url"]).split_once("#token=").unwrap();
    assert_eq!(
        crate::support::Api::new(url, token).get("/api/whoami").expect(200)["scope"],
        "read"
    );
}
