use hookgate_providers::Provider;

use super::shell::{SECRET, Shell, assert_has};

#[test]
fn the_gateway_accepts_a_sample_of_each_provider_with_a_shared_secret() {
    let shell = Shell::new();
    let _server = shell.serve();
    let can_sign = |it: &&Provider| !matches!(it, Provider::SendGrid | Provider::Discord);
    for provider in Provider::ALL.iter().filter(can_sign) {
        let scheme = match provider {
            Provider::Custom => r#"--custom '{"header": "X-Proof", "prefix": "v1="}'"#,
            _ => "",
        };
        let create = format!("sources create it --provider {provider} --secret {SECRET} {scheme}");
        let id = shell.json(&create)["id"].clone();
        shell.ok(&format!("trigger {id} --secret {SECRET}"));
        assert_eq!(shell.list(&format!("events list --source {id}")).len(), 1, "{provider}");
    }
}

#[test]
fn a_wrong_secret_fails_and_leads_to_the_reason() {
    let shell = Shell::new();
    let _server = shell.serve();
    shell.ok("sources create shop --secret right");
    assert_has(shell.fails("trigger 1 --secret wrong"), "hookgate sources rejections 1");
    shell.list_of(1, "sources rejections 1");
    assert_has(shell.ok("sources rejections 1"), "401");
    assert_has(shell.fails("trigger shop --secret right"), "hookgate sources list");

    shell.ok("sources create unfinished --provider github");
    let printed = shell.output("trigger 2 --secret right").stdout;
    assert_has(String::from_utf8_lossy(&printed), "secret");
}

#[test]
fn a_sample_can_go_straight_to_a_url() {
    let shell = Shell::new();
    let sink = shell.sink("");
    let to = format!("--to {} --secret {SECRET}", sink.url());
    assert_eq!(shell.json(&format!("trigger --provider standard {to}"))["http_status"], 200);
    assert_eq!(sink.objects(1)[0]["signature_valid"], true);
    assert_has(shell.fails(&format!("trigger --provider discord {to}")), "public key");
}

#[test]
fn a_sample_reaches_a_source_by_its_token_as_a_batch_with_a_joint_id() {
    let shell = Shell::new();
    let _server = shell.serve();
    let custom = r#"{"auth": "url", "batch": "body:value", "id": ["body:a", "body:b"], "event_type": "body:kind"}"#;
    shell.ok(&format!("sources create it --provider custom --custom '{custom}'"));
    let url = shell.json("sources rotate-secret 1")["url"].as_str().unwrap().to_owned();
    let token = url.rsplit('/').next().unwrap();
    assert!(!shell.ok(&format!("trigger 1 --secret {token} --event-type made")).contains(token));
    shell.ok(&format!(r#"trigger 1 --secret {url} --body '{{"value": [{{"a": 1, "b": 2}}, 3]}}'"#));

    let events = shell.list("events list");
    assert_eq!((&events[0]["payload"], &events[1]["event_id"]), (&"3".into(), &"1:2".into()));
    assert!(events[2]["event_type"] == "made" && events[2]["event_id"].is_string());
}

#[test]
fn an_update_sets_the_secret_and_the_provider() {
    let shell = Shell::new();
    let _server = shell.serve();
    shell.ok("sources create shop --secret old");
    shell.write("secret", "new\n");
    let updated = shell.json("sources update 1 --secret-file secret --provider github");
    assert_eq!(updated["provider"], "github");
    shell.ok("trigger 1 --secret new");
    assert_has(shell.fails("trigger 1 --secret old"), "refused");
    assert_has(shell.fails("sources rotate-secret 1"), "secret");
}
