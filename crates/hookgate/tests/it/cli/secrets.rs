use std::fs::File;

use super::shell::{SECRET, Shell, assert_has};

#[test]
fn each_command_that_takes_a_secret_reads_it_from_a_file_or_standard_input() {
    let shell = Shell::new();
    shell.write("ours", format!("{SECRET}\n"));
    shell.write("theirs", "\u{feff}with a space \r\n");
    let _server = shell.serve();
    let sink = shell.start("sink --listen 127.0.0.1:0 --json --secret-file ours");

    let mut create = shell.command("sources create shop --secret-file -");
    let created = create.stdin(File::open(shell.path("theirs")).unwrap()).output().unwrap();
    assert!(created.status.success(), "{created:?}");
    shell.ok("trigger 1 --secret 'with a space '");
    shell.ok("sources rotate-secret 1 --secret-file ours --overlap-seconds 0");
    shell.ok(&format!("trigger 1 --secret {SECRET}"));
    let mut trigger = shell.command("trigger 1 --secret-file ours");
    assert!(trigger.env("HOOKGATE_SECRET", "stale").output().unwrap().status.success());

    shell.ok(&format!("endpoints create {} --id app --secret-file ours", sink.url()));
    shell.ok("endpoints test app");
    shell.ok("endpoints rotate-secret app --secret-file theirs --overlap-seconds 0");
    shell.fails("endpoints test app");
    shell.ok("endpoints rotate-secret app --secret-file ours --overlap-seconds 0");
    shell.ok("endpoints test app");
}

#[test]
fn an_update_sets_an_endpoints_secret_and_ends_the_earlier_ones_at_once() {
    let shell = Shell::new();
    let (_server, sink) = (shell.serve(), shell.sink(""));
    shell.write("secret", SECRET);
    shell.ok(&format!("endpoints create {} --id app --secret leaked", sink.url()));
    shell.ok("endpoints rotate-secret app");
    shell.fails("endpoints test app");

    assert!(!shell.ok("endpoints update app --secret-file secret").contains(SECRET));
    shell.ok("endpoints test app");
    shell.ok("endpoints update app --secret other");
    shell.fails("endpoints test app");
}

#[test]
fn a_secret_that_cannot_be_read_is_refused_with_the_cause() {
    let shell = Shell::new();
    shell.write("blank", "\n");
    shell.write("secret", SECRET);
    for (line, cause) in [
        ("sources create shop --secret-file absent", "cannot read absent"),
        ("sources create shop --secret-file blank", "holds no secret"),
        ("sources create shop --secret-file secret --secret other", "cannot be used with"),
        ("trigger 1", "--secret"),
        ("sources create shop --secret-file - --custom @-", "only one flag"),
    ] {
        let output = shell.command(line).stdin(File::open(shell.path("secret")).unwrap()).output();
        let complaint = String::from_utf8(output.unwrap().stderr).unwrap();
        assert!(!complaint.contains(SECRET));
        assert_has(complaint, cause);
    }
}

#[test]
fn a_rotation_says_which_secret_signs_and_until_when() {
    let shell = Shell::new();
    let _server = shell.serve();
    let sink = shell.start("sink --listen 127.0.0.1:0 --json");
    for (format, signing) in
        [("nextpdf", "The old secret signs"), ("standard", "Both secrets sign")]
    {
        shell.ok(&format!("endpoints create {} --id {format} --format {format}", sink.url()));
        let rotate = |flags: &str| {
            let line = format!("endpoints rotate-secret {format} --json {flags}");
            let output = shell.command(line.trim()).output().unwrap();
            let endpoint: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
            (endpoint, String::from_utf8(output.stderr).unwrap())
        };
        let (endpoint, remark) = rotate("");
        assert_has(
            remark,
            &format!("{signing} until {}", endpoint["overlap_until"].as_str().unwrap()),
        );
        assert_has(rotate("--overlap-seconds 0").1, "Only the new secret signs");
    }
}

#[test]
fn mending_a_sources_secret_offers_the_recovery() {
    let shell = Shell::new();
    let server = shell.serve();
    shell.ok("sources create shop --id 8 --secret typo");
    let sender = crate::support::Api::new(&server.url(), "");
    sender.receive(8, "secret", &crate::support::event("A-1017")).expect(401);

    let remarks = shell.output("sources update 8 --secret secret").stderr;
    assert_has(String::from_utf8(remarks).unwrap(), "hookgate sources recover 8");
    assert_has(shell.ok("sources recover 8"), "Recovered 1 event, and found 0 duplicates.");
    assert_eq!(shell.list("events list --containing A-1017").len(), 1);
    assert!(shell.list("events list --containing A-1018").is_empty());
}
