//! A server that can accept no connection must not stay up.

use super::*;

#[test]
fn with_too_few_open_files_it_does_not_start_and_names_the_limit() {
    for limit in [8, 16, 32, 64] {
        let line = format!(r#"ulimit -n {limit} && exec "$0" serve"#);
        let mut server = Running::start(&mut script(&Install::sqlite(), &line));
        assert_eq!(server.wait().code(), Some(1));
        assert_has(server.printed(), &format!("limit of {limit} open files"));
    }
}

#[test]
fn with_the_fewest_that_it_takes_it_serves_and_sends() {
    let (install, receiver) = (Install::new(), Receiver::answering(200));
    let server = install.run(&mut script(&install, r#"ulimit -n 72 && exec "$0" serve --dev"#));
    server.endpoint(&receiver.url, json!({}));
    server.await_status(&server.publish_one(), "succeeded");
}

#[test]
#[cfg(target_os = "linux")]
fn when_the_limit_falls_under_it_it_exits_and_names_the_limit() {
    let mut server = Install::sqlite().start(&[]);
    rlimit::prlimit(server.pid() as i32, rlimit::Resource::NOFILE, Some((3, 3)), None).unwrap();
    let _caller = Upload::connect(&server);
    assert_eq!(server.wait().code(), Some(1));
    assert_has(server.log(), "limit of 3 open files");
}
