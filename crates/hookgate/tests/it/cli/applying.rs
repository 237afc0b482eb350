use serde_json::json;

use super::shell::{SECRET, Shell, assert_has};
use crate::support::assert_includes;

/// With what YAML would take for syntax.
const STRIPE_SECRET: &str = "whsec_a: #b \"c\" ${d}";
const FILE: &str = r#"# ${NOT_SET} is only mentioned.
event_types:
  - {name: invoice.paid, description: An invoice was paid in full}
tenants:
  - id: acme
    sources:
      - {slug: pay, name: Payments, provider: stripe, secret: "${STRIPE_SECRET}"}
    endpoints:
      - {id: billing, url: "http://127.0.0.1:9/hooks", source: pay, secret: "${BILLING_SECRET}"}
      - id: crm
        url: http://127.0.0.1:9/crm
        timeout_seconds: 7.5
"#;

/// Whether it succeeded, and all that it printed.
fn apply(shell: &Shell, file: impl AsRef<[u8]>, flags: &str) -> (bool, String) {
    shell.write("hookgate.yaml", file);
    let mut command = shell.command(&format!("apply hookgate.yaml {flags}"));
    command.envs([
        ("STRIPE_SECRET", STRIPE_SECRET),
        ("BILLING_SECRET", SECRET),
        ("RATE", "5"),
        ("EMPTY", ""),
    ]);
    let output = command.output().unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(
        matches!(output.status.code(), Some(0 | 1)) && !printed.contains("whsec_"),
        "{printed}"
    );
    (output.status.success(), printed)
}

#[track_caller]
fn applied(shell: &Shell, file: impl AsRef<[u8]>, flags: &str) -> String {
    let (succeeded, printed) = apply(shell, file, flags);
    assert!(succeeded, "{printed}");
    printed
}

#[test]
fn the_gateway_follows_the_file() {
    let shell = Shell::new();
    let _server = shell.serve();
    assert_has(applied(&shell, FILE, "--dry-run"), "+ endpoint acme/billing");
    assert_has(shell.fails("tenants get acme"), "404");

    assert_has(applied(&shell, FILE, ""), "5 created");
    let source = &shell.list("sources list --tenant acme")[0];
    assert_eq!(shell.json("endpoints get billing --tenant acme")["source_id"], source["id"]);
    shell.ok(&format!("trigger {} --tenant acme --secret '{STRIPE_SECRET}'", source["id"]));
    let before = shell.list("sources list --tenant acme");
    assert_eq!(applied(&shell, FILE, "--prune"), "Nothing to change.\n");
    assert_eq!(shell.list("sources list --tenant acme"), before);

    let changed = FILE.replace(": 7", ": 8").replace("${STRIPE_SECRET}", "${BILLING_SECRET}");
    let difference = applied(&shell, &changed, "--dry-run");
    assert_has(&difference, "~ endpoint acme/crm\n    timeout_seconds: 7.5 -> 8.5");
    assert_has(&difference, "secret: changed");
    assert_eq!(applied(&shell, FILE, ""), "Nothing to change.\n");
}

#[test]
fn pruning_stays_within_what_the_file_describes() {
    let shell = Shell::new();
    let _server = shell.serve();
    applied(&shell, FILE, "");
    shell.ok("endpoints create http://127.0.0.1:9/ --id by-hand");
    let active = || shell.list("endpoints list --tenant * --active true").len();

    let bare = "tenants: [{id: acme}]";
    applied(&shell, bare, "");
    assert_has(applied(&shell, bare, "--prune --dry-run"), "- endpoint acme/crm");
    assert_eq!(active(), 3);
    applied(&shell, bare, "--prune");
    assert_eq!((active(), shell.list("event-types list").len()), (1, 1));
    assert_eq!(applied(&shell, bare, "--prune"), "Nothing to change.\n");
    applied(&shell, "event_types: []", "--prune");
    assert!(shell.list("event-types list").is_empty());
    applied(&shell, FILE, "");
    assert_eq!((active(), shell.list("event-types list").len()), (3, 1));
}

#[test]
fn a_mistake_is_named_with_its_line_before_anything_changes() {
    let shell = Shell::new();
    let _server = shell.serve();
    // So that the mistake is in a later request than the first.
    let others = String::from_iter((0..30).map(|number| format!("  - id: t{number}\n")));
    let file = FILE.replace("tenants:\n", &format!("tenants:\n{others}"));
    for (right, wrong, message) in [
        ("http://127.0.0.1:9/crm", "crm", "line 41: tenants[30].endpoints[1].url: "),
        ("timeout_seconds", "timeout", "line 42: tenants[30].endpoints[1].timeout: "),
        (": 7", ": ${BILLING_SECRET}", "line 42: tenants[30].endpoints[1].timeout_seconds: "),
        ("source: pay", "source: pai", "line 39: tenants[30].endpoints[0].source: "),
        (
            "STRIPE_SECRET",
            "UNSET",
            "line 37: tenants[30].sources[0].secret: the variable UNSET is not set",
        ),
        ("STRIPE_SECRET", "EMPTY", "the variable EMPTY is empty"),
        ("STRIPE_SECRET", " STRIPE_SECRET ", "a variable is written ${NAME}"),
        ("\"${STRIPE_SECRET}\"", "${STRIPE_SECRET}", "in quotes"),
        ("\"${STRIPE_SECRET}\"", "!whsec_1", "tags are not supported at line 37"),
        ("id: crm", "id:\u{a0}crm", "line 40 has a no-break space"),
        ("id: acme", "id: t0", "line 35: tenants[30].id: t0 is already on line 5"),
        ("tenants:", "tenant:", "line 4: tenant: is unknown"),
    ] {
        let (succeeded, printed) = apply(&shell, file.replace(right, wrong), "");
        assert!(!succeeded, "{wrong}: {printed}");
        assert_has(printed, message);
    }
    assert_has(apply(&shell, "# Nothing yet.\n", "--prune").1, "no event_types and no tenants");
    assert_eq!((shell.list("tenants list").len(), shell.list("event-types list").len()), (1, 0));
}

#[test]
fn a_file_means_the_same_however_it_was_saved() {
    let shell = Shell::new();
    let _server = shell.serve();
    let file = "\
x-usual: &usual
  url: http://127.0.0.1:9/
  rate_limit: ${RATE}
  ordered: yes
tenants:
  - id: 0042
    name: Café $${PLAIN}
    metadata: {version: 1.10, trial: true}
    endpoints:
      - {<<: *usual, id: 7, secret: 1234e5}
---
event_types:
  - {name: a.b, example: {z: 123456789012345678901, a: true}}
";
    applied(&shell, file, "");
    let tenant = json!({"name": "Café ${PLAIN}", "metadata": {"version": "1.10", "trial": "true"}});
    assert_includes(&shell.json("tenants get 0042"), tenant);
    assert_includes(
        &shell.json("endpoints get 7 --tenant 0042"),
        json!({"rate_limit": 5, "ordered": true}),
    );
    assert_has(shell.ok("event-types get a.b"), r#"{"z":123456789012345678901,"a":true}"#);

    let windows = format!("\u{feff}{}", file.replace('\n', "\r\n"));
    let utf_16 = Vec::from_iter(windows.encode_utf16().flat_map(u16::to_le_bytes));
    for saved in [windows.into_bytes(), utf_16] {
        assert_eq!(applied(&shell, saved, ""), "Nothing to change.\n");
    }
    assert_has(apply(&shell, b"tenants: [{id: a, name: Caf\xe9}]", "").1, "save it as UTF-8");
}

#[test]
fn tenants_with_many_endpoints_go_in_smaller_parts() {
    let shell = Shell::new();
    let _server = shell.serve();
    let endpoints = String::from_iter(
        (0..60).map(|id| format!("- {{id: {id}, url: 'http://127.0.0.1:9/'}}\n")),
    );
    let tenants = String::from_iter((0..20).map(|id| format!("- {{id: {id}, endpoints: *all}}\n")));
    let file = format!("x-all: &all\n{endpoints}tenants:\n{tenants}");
    assert_has(applied(&shell, file, "--dry-run"), "1220 created");
}

#[test]
fn a_placeholder_never_becomes_a_secret() {
    let shell = Shell::new();
    let _server = shell.serve();
    applied(&shell, FILE, "");
    for variable in ["${STRIPE_SECRET}", "${BILLING_SECRET}"] {
        for (placeholder, problem) in [("[hidden]", "is masked"), ("$secret", "as ${NAME}")] {
            let (succeeded, printed) = apply(&shell, FILE.replace(variable, placeholder), "");
            assert!(!succeeded && printed.contains(problem), "{printed}");
        }
    }
    let header = format!("{FILE}        headers: {{Authorization: token=$TOKEN}}\n");
    assert_has(apply(&shell, header, "").1, "headers.Authorization: write a variable as");
    let source = &shell.list("sources list --tenant acme")[0]["id"];
    for command in [
        "endpoints rotate-secret billing --secret",
        &format!("sources rotate-secret {source} --secret"),
        "sources create m --provider meta --verify-token",
    ] {
        assert_has(shell.fails(&format!("{command} [hidden] --tenant acme")), "is masked");
    }
    assert_eq!(applied(&shell, FILE, ""), "Nothing to change.\n");
}

#[test]
fn a_variable_in_a_filter_is_text_only_in_quotes() {
    let shell = Shell::new();
    let _server = shell.serve();
    let filter = "        filter:\n          bare: ${RATE}\n          quoted: \"${RATE}\"\n";
    applied(&shell, [FILE, filter].concat(), "");
    let stored = shell.json("endpoints get crm --tenant acme");
    assert_eq!(stored["filter"], json!({"bare": 5, "quoted": "5"}));
}
