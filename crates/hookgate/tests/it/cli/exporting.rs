use serde_json::{Value, json};

use super::shell::{SECRET, Shell, assert_has, text};
use crate::support::merged;

fn fill(shell: &Shell) {
    for line in [
        r#"event-types create a.b --description 'Costs ${5}: "no"' --schema '{"type":"object"}' --example '{"n":"007","on":"yes","id":12345678901234567890123}'"#,
        "event-types create gone --archived true",
        "tenants create 42 --name null --rate-limit 2.5 --metadata plan=1.10",
        "sources create Payments --tenant 42 --provider stripe --secret the-stripe-secret",
        "sources create Waiting --provider github",
        r#"sources create Own --provider custom --secret x --custom '{"header":"X-Sig","keep_equal_bodies":false}'"#,
        "endpoints create http://127.0.0.1:9/a --tenant 42 --id a-b --source 1 --forward-query -H 'X-Key: the-header-value'",
        "endpoints create http://user:the-password@127.0.0.1:9/b --tenant 42 --id a.b --format svix --envelope true --retry-delays 1,2",
        r#"endpoints create http://127.0.0.1:9/c --id c --format custom --custom '{"header":"X-Sig"}' --filter '{"n":{"$gt":1}}' --events a.* --ordered"#,
        "endpoints create http://127.0.0.1:9/d --id d --channels eu --timeout-seconds 0.5 --retry 3,1,9",
        "endpoints delete d",
        "endpoints create --kind poll --id e",
        "endpoints update c --transform-variable TOKEN=the-variable-value --transform-variable n=007",
        "endpoints create http://127.0.0.1:9/f --id f --oauth2-token-url http://127.0.0.1:9/t --oauth2-client-id 1 --oauth2-client-secret the-password",
        "endpoints update f --transform 'function handler(w) {\n\tconst A = 1; w.payload = `$${w.url} ${A} $${A}`;  \n  return w;\n}\n\n'",
    ] {
        shell.ok(line);
    }
}

/// Gives a value to each variable that the file names.
fn apply(shell: &Shell, file: &str, flags: &str) -> String {
    shell.write("exported.yaml", file);
    let mut command = shell.command(&format!("apply exported.yaml {flags}"));
    for name in file.split("${").filter_map(|rest| Some(rest.split_once('}')?.0)) {
        command.env(
            name,
            if name.ends_with("_URL") { "http://user:new@127.0.0.1:9/b" } else { SECRET },
        );
    }
    let output = command.output().unwrap();
    assert!(output.status.success(), "{file}{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn everything(shell: &Shell) -> Vec<String> {
    let lists = [
        "event-types list --include-archived",
        "tenants list",
        "sources list --tenant *",
        "endpoints list --tenant *",
    ];
    let comparable = |mut item: Value| {
        // A source's number is the gateway's own choice.
        if item["id"].is_number() {
            item = merged(item, &json!({"id": null, "url": null, "slug": null}));
        }
        let forwards = item["source_id"].is_number();
        merged(item, &json!({"created_at": null, "updated_at": null, "source_id": forwards}))
            .to_string()
    };
    let mut all = Vec::from_iter(lists.iter().flat_map(|list| shell.list(list)).map(comparable));
    all.sort();
    all
}

#[test]
fn what_it_prints_makes_an_empty_gateway_the_same() {
    let (original, copy) = (Shell::new(), Shell::new());
    let _servers = (original.serve(), copy.serve());
    fill(&original);
    let file = original.ok("export");
    for secret in
        ["the-stripe-secret", "the-header-value", "the-variable-value", "the-password", "whsec_"]
    {
        assert!(!file.contains(secret), "{file}");
    }
    assert_has(&file, "${_42_A_B_SECRET_2}");
    assert_has(&file, "id: 12345678901234567890123\n");

    apply(&copy, &file, "");
    assert_eq!(everything(&copy), everything(&original));
    assert_eq!(apply(&copy, &copy.ok("export"), "--prune"), "");
    // On the gateway that it came from, it finds every object again.
    let changes = apply(&original, &file, "--prune");
    assert!(!changes.lines().any(|line| line.starts_with(['+', '-'])), "{changes}");
}

#[test]
fn a_tenants_key_exports_and_applies_its_own() {
    let shell = Shell::new();
    let _server = shell.serve();
    fill(&shell);
    let key =
        format!("--key {}", text(&shell.json("keys create --tenant 42 --scope manage")["key"]));
    let exported = shell.json(&format!("export {key}"));
    assert_eq!(
        (exported.get("event_types"), exported["tenants"].as_array().unwrap().len()),
        (None, 1)
    );
    assert_has(apply(&shell, &shell.ok(&format!("export {key}")), &key), "~ endpoint 42/a-b");
    assert_eq!(shell.json("tenants get 42")["name"], "null");
}
