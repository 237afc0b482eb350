//! Dialling, and the pool.

use std::time::Duration;

use futures_util::future::join_all;
use hookgate_webhook::*;
use tokio::net::TcpSocket;

use crate::support::*;

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn connections_are_reused_by_concurrent_attempts() {
    let (receiver, sender) = (Receiver::ok().await, on_loopback().build().unwrap());
    let lanes = (0..8).map(|_| {
        let (sender, url) = (sender.clone(), receiver.url());
        tokio::spawn(async move {
            for _ in 0..100 {
                assert_eq!(post(&sender, &url).await.error, None);
            }
        })
    });
    join_all(lanes).await.into_iter().for_each(Result::unwrap);
    assert!(matches!(receiver.counts(), (1..=8, 800)), "{:?}", receiver.counts());
}

#[tokio::test]
async fn a_connection_is_not_reused_under_a_policy_that_forbids_its_address() {
    let (receiver, sender) = (Receiver::ok().await, on_loopback().build().unwrap());
    assert_eq!(post(&sender, &receiver.url()).await.outcome, Outcome::Delivered);
    let strict = EgressPolicy::default().allow_http(true);
    let attempt = sender.attempt(&strict, Hook::to(&receiver.url()).outgoing()).await;
    assert_eq!((attempt.outcome, receiver.counts()), (Outcome::Blocked, (1, 1)));
}

#[tokio::test]
async fn a_connection_closed_as_it_is_reused_costs_no_attempt() {
    let farewell = "HTTP/1.1 408 Request Timeout\r\nConnection: close\r\n\r\n";
    for last_words in ["", farewell] {
        let receiver =
            Receiver::start([Act::say(OK), Act::SayAndClose(last_words), Act::say(OK)]).await;
        let sender = on_loopback().build().unwrap();
        for _ in 0..2 {
            assert_eq!(post(&sender, &receiver.url()).await.error, None);
        }
        assert_eq!(receiver.counts(), (2, 3));
        let seen = receiver.seen();
        assert_eq!(seen.heads[1], seen.heads[2]);
    }
}

#[tokio::test]
async fn a_request_is_sent_again_only_once() {
    let receiver = Receiver::start([Act::say(OK), Act::SayAndClose("")]).await;
    let sender = on_loopback().build().unwrap();
    post(&sender, &receiver.url()).await;
    assert_eq!(post(&sender, &receiver.url()).await.outcome, Outcome::Retryable);
    assert_eq!(receiver.counts(), (2, 3));
}

#[tokio::test]
async fn a_receiver_that_closes_after_each_reply_gets_each_request_once() {
    let receiver = Receiver::start([Act::SayAndClose(OK)]).await;
    let sender = on_loopback().build().unwrap();
    for _ in 0..20 {
        assert_eq!(post(&sender, &receiver.url()).await.error, None);
    }
    assert_eq!(receiver.counts(), (20, 20));
}

#[tokio::test]
async fn a_full_pool_closes_its_oldest_connection() {
    let receiver = Receiver::ok().await;
    let sender = on_loopback().max_idle_connections(2).build().unwrap();
    for host in ["a.test", "b.test", "c.test", "b.test", "c.test"] {
        post(&sender, &receiver.url_on(host)).await;
    }
    assert_eq!(receiver.counts(), (3, 5));
    until("one close", || receiver.seen().closed == 1).await;
    drop(sender);
    until("all close with the sender", || receiver.seen().closed == 3).await;
}

#[tokio::test]
async fn idle_connections_are_closed_after_a_while() {
    let receiver = Receiver::ok().await;
    let sender = on_loopback().idle_timeout(Duration::from_millis(20)).build().unwrap();
    for round in 1..=2 {
        post(&sender, &receiver.url()).await;
        until("the idle close", || receiver.seen().closed == round).await;
    }
}

#[tokio::test]
async fn dropping_an_attempt_closes_its_socket() {
    let (receiver, sender) =
        (Receiver::start([Act::say("")]).await, on_loopback().build().unwrap());
    let url = receiver.url();
    tokio::select! {
        attempt = post(&sender, &url) => panic!("{attempt:?}"),
        () = until("the request", || receiver.counts() == (1, 1)) => {}
    }
    until("the close", || receiver.seen().closed == 1).await;
}

#[tokio::test]
async fn a_refused_connection_says_so_without_the_url() {
    let not_listening = TcpSocket::new_v4().unwrap();
    not_listening.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://ann:pw@{}/?token=t", not_listening.local_addr().unwrap());
    let attempt = post(&on_loopback().build().unwrap(), &url).await;
    assert_eq!(
        (attempt.outcome, attempt.error.unwrap()),
        (Outcome::Retryable, "connection refused".into())
    );
}

/// These need a second loopback address, and a full backlog that drops new connections.
#[cfg(target_os = "linux")]
mod several_addresses {
    use tokio::net::{TcpListener, TcpStream};

    use super::*;

    fn bound_beside(receiver: &Receiver, ip: [u8; 4]) -> TcpSocket {
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind((ip, receiver.address.port()).into()).unwrap();
        socket
    }

    async fn silence(socket: TcpSocket) -> (TcpListener, TcpStream) {
        let listener = socket.listen(0).unwrap();
        let fills_the_backlog = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        (listener, fills_the_backlog)
    }

    fn resolving(script: &[&[&str]]) -> Sender {
        Sender::builder().resolver(Dns::script(script)).build().unwrap()
    }

    #[tokio::test]
    async fn silent_and_refusing_addresses_give_way_to_a_live_one() {
        let receiver = Receiver::ok().await;
        let _silent = silence(bound_beside(&receiver, [127, 0, 0, 2])).await;
        let _refusing = bound_beside(&receiver, [127, 0, 0, 3]);
        let sender = resolving(&[&["127.0.0.2", "127.0.0.3", "127.0.0.1"]]);
        for _ in 0..2 {
            assert_eq!(post(&sender, &receiver.url()).await.error, None);
        }
        assert_eq!(receiver.counts(), (1, 2));
    }

    #[tokio::test]
    async fn the_deadline_covers_a_stalled_connect() {
        let receiver = Receiver::ok().await;
        let _silent = silence(bound_beside(&receiver, [127, 0, 0, 2])).await;
        let attempt = expire_once(&resolving(&[&["127.0.0.2"]]), &receiver.url(), || true).await;
        assert_eq!(attempt.error.unwrap(), "timed out after 60 s");
    }

    #[tokio::test]
    async fn a_connection_is_not_reused_once_its_name_points_elsewhere() {
        let receiver = Receiver::ok().await;
        let _refusing = bound_beside(&receiver, [127, 0, 0, 2]);
        let sender = resolving(&[&["127.0.0.1"], &["127.0.0.2"]]);
        assert_eq!(post(&sender, &receiver.url()).await.error, None);
        assert_eq!(post(&sender, &receiver.url()).await.error.unwrap(), "connection refused");
    }
}
