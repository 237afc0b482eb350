//! Real TLS with a private CA, directly and through a proxy.

use std::{
    io::{self, BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    thread,
};

use super::*;

/// Takes one CONNECT, joins it to the receiver whatever it asks for, and returns its first line.
fn tunnel(proxy: &TcpListener, receiver: &Receiver) -> String {
    proxy.set_nonblocking(true).unwrap();
    let mut client = eventually("the proxy is called", || proxy.accept().ok()).0;
    client.set_nonblocking(false).unwrap();
    let lines = BufReader::new(&client).lines().map(Result::unwrap);
    let mut head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
    let upstream = TcpStream::connect(receiver.address).unwrap();
    for (from, to) in [(&client, &upstream), (&upstream, &client)] {
        let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
        thread::spawn(move || io::copy(&mut from, &mut to));
    }
    head.remove(0)
}

#[test]
fn a_private_ca_works_and_a_bad_certificate_is_a_transport_failure_that_says_which() {
    let authority = Authority::new();
    let (server, good) = (authority.server(&[]), authority.receiver("127.0.0.1", 4000));
    server.endpoint(&good.url, json!({"id": "hook", "secret": "secret", "retry": retry(2, 0.01)}));
    assert!(deliver(&server, &good, json!({})).is_signed_with("secret"));

    for (receiver, words) in [
        (authority.receiver("other.test", 4000), "another host"),
        (authority.receiver("127.0.0.1", 2001), "expired"),
        (Authority::new().receiver("127.0.0.1", 4000), "TLS"),
    ] {
        server.patch("/endpoints/hook", json!({"url": receiver.url})).expect(200);
        let delivery = server.await_status(&server.publish_one(), "dead");
        assert_includes(&delivery, json!({"attempt_count": 2, "last_http_status": null}));
        assert!(
            text(&delivery["last_error"]).contains(words) && receiver.count() == 0,
            "{delivery}"
        );
    }
}

#[test]
fn only_the_egress_proxy_is_used_and_its_tunnel_goes_to_the_checked_address() {
    let authority = Authority::new();
    let receiver = authority.receiver("127.0.0.1", 4000);
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let proxy_url = format!("http://{}", proxy.local_addr().unwrap());

    let ignoring = authority.server(&[("HTTPS_PROXY", &proxy_url), ("ALL_PROXY", &proxy_url)]);
    ignoring.endpoint(&receiver.url, json!({}));
    deliver(&ignoring, &receiver, json!({}));

    let server = authority.server(&[("HOOKGATE_EGRESS_PROXY", &proxy_url)]);
    server.endpoint(&receiver.url, json!({}));
    let delivery = server.publish_one();
    assert_eq!(tunnel(&proxy, &receiver), format!("CONNECT {} HTTP/1.1", receiver.address));
    server.await_status(&delivery, "succeeded");
}
