//! The addresses that a server gives out, and the one that it leaves in its data folder.

use std::{io::ErrorKind, net::TcpListener};

use super::*;

/// A new source's URL, and a new portal link.
fn given_out(server: &Server) -> [String; 2] {
    let source = server.post("/sources", json!({"name": "shop", "secret": "secret"})).expect(201);
    let link = server.new_tenant("acme").post("/portal-links", json!({})).expect(201);
    [text(&source["url"]), text(&link["url"])]
}

#[test]
fn sources_and_portals_name_the_public_port() {
    let server = Server::dev_with(&["--public-listen", "127.0.0.1:0"]);
    let [source, link] = given_out(&server);
    let public = source.strip_suffix(RECEIVE).unwrap();
    assert!(link.starts_with(&format!("{public}/portal")), "{link}");

    let outside = Api::new(public, &server.key);
    outside.receive(1, "secret", &event("1")).expect(201);
    outside.get("/tenants").expect(404);
}

#[test]
fn a_public_url_comes_before_the_public_port() {
    let public = "https://hooks.example.com/in";
    let server = Server::dev_with(&["--public-listen", "127.0.0.1:0", "--public-url", public]);
    assert!(given_out(&server).iter().all(|url| url.starts_with(public)));
}

#[test]
fn a_program_that_takes_a_killed_servers_port_gets_no_key() {
    let shell = Shell::on_sqlite();
    let mut server = shell.serve();
    let url = server.url();
    shell.ok("tenants list");
    server.signal("KILL");
    assert_eq!(shell.read("hookgate-data/url"), url);
    let address = url.trim_start_matches("http://");
    let other = eventually("the port is free", || TcpListener::bind(address).ok());
    other.set_nonblocking(true).unwrap();

    assert_has(shell.fails("tenants list"), "no server is using");
    assert_has(shell.fails("tenants list --key mine"), "no server is using");
    assert_has(shell.fails(&format!("tenants list --gateway {url}")), "needs --key");
    assert_eq!(other.accept().unwrap_err().kind(), ErrorKind::WouldBlock);

    let _server = shell.serve();
    assert_has(shell.ok("tenants list"), "default");
}

#[test]
fn a_command_that_outlives_its_server_stops_calling_that_port() {
    let shell = Shell::on_sqlite();
    let mut server = shell.serve();
    let tail = shell.start("tail");
    tail.after("Watching");
    // Frozen between two of its calls or inside one, it cannot connect while the port changes hands.
    tail.send("STOP");
    let url = server.url();
    server.signal("KILL");
    let address = url.trim_start_matches("http://");
    let other = eventually("the port is free", || TcpListener::bind(address).ok());
    other.set_nonblocking(true).unwrap();
    tail.send("CONT");

    // A call that had passed its check before the kill may still arrive, and is hung up on.
    wait_until("it has noticed", || {
        drop(other.accept());
        tail.printed().contains("Lost the gateway")
    });
    std::thread::sleep(std::time::Duration::from_secs(2));
    assert_eq!(other.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}
