use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use hookgate_webhook::*;
use parking_lot::Mutex;
use tokio::io::{AsyncWriteExt, BufReader, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};

use crate::support::*;
use crate::tls::TestCa;

/// A proxy that notes what it is asked, answers `status`, and only ever tunnels to `receiver`.
async fn proxy_to(receiver: &Receiver, status: u16) -> (SocketAddr, Arc<Mutex<Vec<String>>>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (address, upstream) = (listener.local_addr().unwrap(), receiver.address);
    let asked = Arc::<Mutex<Vec<String>>>::default();
    let log = asked.clone();
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let (log, mut stream) = (log.clone(), BufReader::new(stream));
            tokio::spawn(async move {
                let head = read_head(&mut stream).await?;
                log.lock().push(head);
                stream.write_all(format!("HTTP/1.1 {status} X\r\n\r\n").as_bytes()).await?;
                if status == 200 {
                    copy_bidirectional(&mut stream, &mut TcpStream::connect(upstream).await?)
                        .await?;
                }
                io::Result::Ok(())
            });
        }
    });
    (address, asked)
}

#[tokio::test]
async fn the_tunnel_goes_to_the_checked_address_and_is_reused() {
    let ca = TestCa::new();
    for receiver in [ca.receiver("receiver.test").await, Receiver::ok().await] {
        let (proxy, asked) = proxy_to(&receiver, 200).await;
        let sender = ca.trusted().proxy(&format!("http://ann:pw@proxy.test:{}", proxy.port()));
        let sender = sender.build().unwrap();
        for _ in 0..2 {
            assert_eq!(post(&sender, &receiver.url()).await.error, None);
        }
        let to = receiver.address;
        let connect = format!(
            "CONNECT {to} HTTP/1.1\r\nHost: {to}\r\nProxy-Authorization: Basic YW5uOnB3\r\n\r\n"
        );
        assert_eq!(*asked.lock(), [connect]);
        assert!(!receiver.seen().heads[0].contains("Authorization"));
    }
}

#[tokio::test]
async fn the_guard_runs_before_the_proxy_is_asked() {
    let receiver = Receiver::ok().await;
    let (proxy, asked) = proxy_to(&receiver, 200).await;
    let sender = on_loopback().proxy(&format!("http://{proxy}")).build().unwrap();
    let strict = EgressPolicy::default().allow_http(true);
    let attempt = sender.attempt(&strict, Hook::to(&receiver.url()).outgoing()).await;
    assert_eq!((attempt.outcome, asked.lock().len()), (Outcome::Blocked, 0));
}

#[tokio::test]
async fn a_proxys_refusal_is_not_taken_for_the_receivers() {
    let receiver = Receiver::ok().await;
    let (proxy, _) = proxy_to(&receiver, 407).await;
    let sender = on_loopback().proxy(&format!("http://{proxy}")).build().unwrap();
    let attempt = post(&sender, &receiver.url()).await;
    assert_eq!((attempt.outcome, attempt.http_status), (Outcome::Retryable, None));
    assert_eq!(attempt.error.unwrap(), "proxy: refused the tunnel with HTTP 407");
    assert_eq!(receiver.counts(), (0, 0));
}

#[tokio::test]
async fn proxies_in_the_environment_are_ignored() {
    let receiver = Receiver::ok().await;
    let (proxy, asked) = proxy_to(&receiver, 407).await;
    let proxy = format!("http://{proxy}");
    let names = ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "ALL_PROXY"];
    assert_eq!(
        post_with_environment(&receiver.url(), &names.map(|name| (name, &*proxy))).await,
        ""
    );
    assert_eq!((receiver.counts(), asked.lock().len()), ((1, 1), 0));
}

#[test]
fn a_bad_proxy_url_is_refused_at_setup() {
    for url in ["", "proxy.test:3128", "socks5://ann:hunter2@proxy.test", "https://proxy.test"] {
        let error = on_loopback().proxy(url).build().unwrap_err().to_string();
        assert_eq!(error, "the proxy is unusable: expected a URL like http://host:port");
    }
}
