use std::{io::ErrorKind, net::TcpListener, sync::Arc};

use rustls::{ServerConfig, crypto::aws_lc_rs::default_provider, pki_types::PrivateKeyDer};
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;

use super::shell::{Shell, assert_has, text};

#[test]
fn without_a_server_it_says_how_to_reach_one() {
    let shell = Shell::on_sqlite();
    let on_postgres = shell.command("tail").env("HOOKGATE_DATABASE_URL", "postgres://").output();
    assert_has(String::from_utf8_lossy(&on_postgres.unwrap().stderr), "PostgreSQL");
    assert_has(shell.fails("endpoints list"), "hookgate serve");
    assert_has(shell.fails("endpoints list --key k"), "--gateway");
    assert_has(shell.fails("endpoints list --gateway localhost:1 --key k"), "http:// or https://");
    assert_has(
        shell.fails("endpoints list --gateway http://127.0.0.1:1 --key k --ca-file no"),
        "--ca-file",
    );
}

#[test]
fn the_local_key_goes_to_no_other_address() {
    let shell = Shell::new();
    let server = shell.serve();
    let other = TcpListener::bind("127.0.0.1:0").unwrap();
    other.set_nonblocking(true).unwrap();
    let url = format!("http://{}", other.local_addr().unwrap());

    assert_has(shell.fails(&format!("tenants list --gateway {url}")), "needs --key");
    let mut by_variables = shell.command("tenants list");
    by_variables.env("HOOKGATE_URL", &url).env("HOOKGATE_ADMIN_KEY", "a local key");
    assert_has(String::from_utf8_lossy(&by_variables.output().unwrap().stderr), "needs --key");
    assert_eq!(other.accept().unwrap_err().kind(), ErrorKind::WouldBlock);

    assert_has(shell.ok(&format!("tenants list --gateway {}/", server.url())), "default");
}

#[test]
fn variables_choose_the_gateway_the_key_and_the_tenant() {
    let shell = Shell::new();
    let server = shell.serve();
    shell.ok("tenants create acme");
    let key = shell.json("keys create --scope publish --all-tenants");

    let mut send = shell.command("send order.created");
    send.current_dir(shell.path("hookgate-data"));
    send.env("HOOKGATE_URL", server.url()).env("HOOKGATE_TENANT", "acme");
    assert!(
        send.env("HOOKGATE_KEY", format!(" {}\r\n", text(&key["key"])))
            .output()
            .unwrap()
            .status
            .success()
    );

    assert_eq!(shell.list("messages list --tenant acme").len(), 1);
    assert_eq!(shell.list("messages list").len(), 0);
    let help = shell.command("send --help").env("HOOKGATE_KEY", "hush").output().unwrap();
    assert!(!String::from_utf8_lossy(&help.stdout).contains("hush"));
}

#[test]
fn a_remote_gateway_is_reached_over_tls_once_its_ca_is_trusted() {
    let shell = Shell::new();
    let server = shell.serve();
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    let private_key = PrivateKeyDer::try_from(identity.signing_key.serialize_der()).unwrap();
    let tls = ServerConfig::builder_with_provider(default_provider().into());
    let tls = tls.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let tls = tls.with_single_cert(vec![identity.cert.der().clone()], private_key).unwrap();
    let (acceptor, behind) =
        (TlsAcceptor::from(Arc::new(tls)), server.url().replace("http://", ""));

    let runtime = tokio::runtime::Runtime::new().unwrap();
    let front = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let address = front.local_addr().unwrap();
    runtime.spawn(async move {
        while let Ok((stream, _)) = front.accept().await {
            if let Ok(mut stream) = acceptor.accept(stream).await {
                let mut gateway = TcpStream::connect(&behind).await.unwrap();
                let _ = tokio::io::copy_bidirectional(&mut stream, &mut gateway).await;
            }
        }
    });

    let key = shell.read("hookgate-data/admin.key");
    let list = format!("tenants list --gateway https://{address} --key {key}");
    assert_has(shell.fails(&list), "certificate");
    shell.write("ca.pem", identity.cert.pem());
    assert_has(shell.ok(&format!("{list} --ca-file ca.pem")), "default");
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = Shell::on_sqlite().command("completions bash").stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(1), Vec::new()));
}

#[test]
fn completions_cover_the_commands_and_their_flags() {
    for name in ["bash", "zsh", "fish", "PowerShell"] {
        let script = Shell::on_sqlite().ok(&format!("completions {name}"));
        for word in ["serve", "dead-letters", "from-line"] {
            assert_has(&script, word);
        }
    }
}
