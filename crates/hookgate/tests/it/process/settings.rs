//! Settings that are empty, or that rule one another out.

use super::*;

#[test]
fn a_given_size_that_another_setting_would_cut_is_refused_and_both_are_named() {
    for (flags, bound) in [
        (&["--max-inbound-size", "65MiB"][..], "--unverified-memory"),
        (&["--max-publish-size", "2MiB", "--body-memory", "1MiB"], "--body-memory"),
        (&["--reply-kept", "65KiB"], "--reply-read"),
        (&["--max-url-size", "6MiB"], "--max-publish-size"),
        (&["--max-in-flight-per-tenant", "9", "--max-in-flight", "8"], "but --max-in-flight "),
        (&["--max-in-flight", "1000000"], "open files"),
    ] {
        let refusal = Install::sqlite().refusal(flags);
        assert_has(&refusal, &format!("{} is ", flags[0]));
        assert_has(&refusal, bound);
    }
    let shell = Shell::on_sqlite();
    let mut server =
        Running::start(shell.command("serve").env("HOOKGATE_MAX_INBOUND_SIZE", "65MiB"));
    assert_eq!(server.wait().code(), Some(1));
    assert_has(server.printed(), "--unverified-memory");
}

#[test]
fn a_default_size_gives_way_and_the_log_says_so() {
    let server = Server::dev_with(&["--unverified-memory", "1MiB"]);
    assert_has(server.log(), "lowers --max-inbound-size to 262144 bytes");
}

/// Every variable that the command's help names.
fn variables_of(shell: &Shell, command: &str) -> Vec<String> {
    let help = shell.ok(&format!("{command} --help"));
    let names = help.split("[env:").skip(1).map(|rest| rest.split(['=', ']']).next().unwrap());
    names.map(|name| name.trim().into()).collect()
}

#[test]
fn an_empty_variable_is_unset() {
    let shell = Shell::on_sqlite();
    let names = variables_of(&shell, "serve");
    assert!(names.iter().any(|name| name == "HOOKGATE_PUBLIC_URL"));
    let mut serve = shell.command("serve --listen 127.0.0.1:0");
    let server = Running::start(serve.envs(names.iter().map(|name| (name, ""))));
    let url = server.url();

    let names = [names, variables_of(&shell, "sources create")].concat();
    let empty = names.iter().filter(|name| *name != "HOOKGATE_TENANT").map(|name| (name, ""));
    let created = shell.command("sources create shop --secret s").envs(empty).output().unwrap();
    assert!(created.status.success(), "{created:?}");
    assert_has(String::from_utf8_lossy(&created.stdout), &format!("{url}{RECEIVE}"));
}

#[test]
fn an_empty_tenant_is_an_error_and_never_the_default_tenant() {
    let shell = Shell::new();
    let _server = shell.serve();
    for line in ["portal link --tenant ''", "send a.b --tenant ''", "send a.b --tenant ' '"] {
        assert_has(shell.fails(line), "cannot be empty");
    }
    let by_variable = shell.command("send a.b").env("HOOKGATE_TENANT", "").output().unwrap();
    assert_has(String::from_utf8_lossy(&by_variable.stderr), "cannot be empty");
    assert!(shell.list("messages list").is_empty());
    assert_has(shell.fails("portal link"), "default");
}
